"""Internal: arrays in, tables out."""
