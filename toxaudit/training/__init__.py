"""Internal: the training loop, and a file for each method."""
