"""This package finds the scans in a folder, and decides which of them belong together."""
