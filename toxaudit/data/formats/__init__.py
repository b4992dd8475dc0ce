"""Internal: one file for each file format. Each sets FORMAT."""
