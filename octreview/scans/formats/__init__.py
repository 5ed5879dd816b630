"""Each file format has a reader. Their libraries load slowly, so `decode` imports one only when a file needs it."""
