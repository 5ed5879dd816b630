"""This package holds the networks, and models saved as safetensors with a JSON card."""
