"""This package turns outlines into thickness, ETDRS zones and volumes: arrays in, numbers out."""
