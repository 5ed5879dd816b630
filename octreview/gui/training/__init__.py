"""The Training tab and its dialog."""
