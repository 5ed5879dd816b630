"""This package turns files into scans: it finds, labels and decodes them."""
