"""Plumbing that knows nothing of OCT: atomic writes, thread pools, tables and the crash log."""
