"""Internal: error analysis, mined terms, the probe and behaviour tests."""
