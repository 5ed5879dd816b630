"""This package words and draws what is known of one eye, for the window, the tables and the printed page."""
