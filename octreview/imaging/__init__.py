"""Functions from pixels to pixels, which know nothing of files or models."""
