"""The project file holds all of the readers' work."""
