"""Internal: one file for each file format."""
