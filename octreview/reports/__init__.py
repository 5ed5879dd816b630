"""This package puts results into the words, tables and pages that people read."""
