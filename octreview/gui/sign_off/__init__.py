"""These widgets let a reader sign a visit, and amend one that they have signed."""
