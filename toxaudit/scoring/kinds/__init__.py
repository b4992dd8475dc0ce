"""Internal: one file for each kind of scorer that can be loaded from a folder. Each sets KIND."""
