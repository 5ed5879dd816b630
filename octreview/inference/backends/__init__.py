"""These are the ways to run a network: the FP32 reference, and the fast paths that must first match it."""
