"""This package turns a segmenter's maps into outlines, and packs those for the cache."""
