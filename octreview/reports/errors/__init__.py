"""An error report lists the scans on which a model and the reference differ."""
