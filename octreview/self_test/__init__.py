"""`octreview check` tries prediction and training on this computer, on drawn scans and offline."""
