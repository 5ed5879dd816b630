"""The Analysis tab, a page a file."""
