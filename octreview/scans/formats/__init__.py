"""One reader a file format. Each imports its library, so `decode` loads a reader only when a file needs it."""
