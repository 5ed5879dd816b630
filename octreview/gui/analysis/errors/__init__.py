"""This is the page on which errors are judged."""
