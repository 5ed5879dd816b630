"""This package finds where a model errs and what may be wrong with the data. Every count keeps its scans."""
