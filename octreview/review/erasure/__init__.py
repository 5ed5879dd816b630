"""This erases a patient from a project, its backups and the cache."""
