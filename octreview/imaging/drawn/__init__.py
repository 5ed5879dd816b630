"""This package makes pictures: synthetic scans, pictures that are no scan, and distorted copies."""
