"""Internal: models that can score new comments, one at a time or in bulk."""
