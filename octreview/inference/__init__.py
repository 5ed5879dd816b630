"""Models to predictions, on the GPU or the CPU."""
