"""Splits, schedules, losses, the training loop and run folders."""
