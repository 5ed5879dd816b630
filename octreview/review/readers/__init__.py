"""This package knows who is reading, what they may see, what they have signed and how far they agree."""
