"""Grading forms are shared as files, and say what a reader has still to answer."""
