"""Widgets, dialogs and background threads that several parts of the window share."""
