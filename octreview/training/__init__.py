"""This package trains models: it holds the recipes, splits, training loops and run folders."""
