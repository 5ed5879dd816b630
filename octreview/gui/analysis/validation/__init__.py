"""This is the page on which models are validated."""
