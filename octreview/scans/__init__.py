"""Files to scans: finding, labelling and decoding them."""
