"""These write the tables of a study and of a cross-validation."""
