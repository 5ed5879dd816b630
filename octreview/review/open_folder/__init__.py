"""An open folder finds its scans, and has the models work through them in the background."""
