"""This package decides which scans a run learns from, in what order and with what augmentation."""
