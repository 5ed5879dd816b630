"""This package updates a network's weights."""
