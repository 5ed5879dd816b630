"""This package trains a segmenter from pictures with masks and lines, and from pictures without."""
