"""These widgets show the series on screen as a whole: its localizer, its thickness map and its measurements."""
