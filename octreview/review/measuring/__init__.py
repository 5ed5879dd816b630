"""This package measures a series from its outlines, and places it on the fundus."""
