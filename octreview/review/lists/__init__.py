"""These decide which scans and visits are listed, and in what order."""
