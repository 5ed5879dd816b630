"""This package finds the retina in a B-scan, and makes the frames that the models see."""
