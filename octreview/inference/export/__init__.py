"""This package hands a model or its embeddings to other programs."""
