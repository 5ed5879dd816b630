"""A validation judges several models on the same labelled scans, by scan and by eye, in all and by subgroup."""
