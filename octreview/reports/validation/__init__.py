"""This package words a validation, for the terminal, the window and files."""
