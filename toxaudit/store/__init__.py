"""Internal: the run folder."""
