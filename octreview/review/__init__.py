"""The project file with its grades, and the state of an open folder."""
