"""This package turns one file into pixels, and gives the digests of both."""
