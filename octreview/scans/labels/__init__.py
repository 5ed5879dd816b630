"""A scan's label and patient come from its path or from a table."""
