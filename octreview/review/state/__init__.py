"""`ReviewState` is all that a reader does in an open folder, without any widget."""
