"""Functions from pixels to pixels."""
