"""Internal: one file for each kind of scorer."""
