"""Internal: making a run from other people's files and models."""
