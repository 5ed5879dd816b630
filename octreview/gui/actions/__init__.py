"""Menu commands that act on the open folder, with their dialogs."""
