"""Readers on different computers bring their work together through grades files."""
