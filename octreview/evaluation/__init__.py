"""This package holds the metrics and their intervals: arrays go in, and numbers come out."""
