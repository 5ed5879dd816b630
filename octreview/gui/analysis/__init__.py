"""This package is the Analysis tab, with a file for each page."""
