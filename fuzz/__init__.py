"""Fuzz targets for the parsers that are ours."""
