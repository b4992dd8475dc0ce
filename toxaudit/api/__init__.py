"""Internal: what the package exports."""
