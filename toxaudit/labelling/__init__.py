"""Internal: choosing the comments to label."""
