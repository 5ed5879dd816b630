"""This package is the Python API. It calls what the commands call, and imports neither Qt nor, until needed, torch."""
