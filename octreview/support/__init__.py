"""This plumbing knows nothing of OCT. It has atomic writes, thread pools, tables and the crash log."""
