"""This is the state of the series whose scan is on screen."""
