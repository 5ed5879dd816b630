"""These are the tools with which a reader draws masks and layer lines, compares them, and takes them in and out."""
