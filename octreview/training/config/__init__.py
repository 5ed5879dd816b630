"""Recipes hold every setting of a training run."""
