"""Starter models and icons, installed as octreview.resources."""
