"""This package turns models and scans into predictions, on the GPU or the CPU."""
