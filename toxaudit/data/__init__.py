"""Internal: from a file or a public set to a Dataset."""
