"""Training recipes, installed as octreview.recipes."""
