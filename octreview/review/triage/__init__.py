"""Triage combines the slices, the classifiers and the outlines of each series into one verdict."""
