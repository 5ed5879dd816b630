"""These pages set two visits of one eye, or a patient's two eyes, side by side."""
