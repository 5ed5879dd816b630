"""This follows one eye over its visits: their measurements, their comparison, and what a reader enters beside them."""
