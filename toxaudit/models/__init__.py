"""Internal: training and scoring. Torch is imported only by the modules that need an encoder."""
