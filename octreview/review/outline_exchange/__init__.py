"""Masks, layer lines and marks go out to other tools' formats, and come in from them."""
