"""This package holds the Training tab and the dialog that starts a run."""
