"""Readers judge a model's errors. Their judgements correct labels and figures, and change no label in the folder."""
