"""Where a model errs, and what may be wrong with the data. Every count keeps the scans behind it."""
