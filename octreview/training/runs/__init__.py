"""Runs and studies are folders on disk, through which all processes share them."""
