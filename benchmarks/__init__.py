"""Measurements, each a ratio or a rate taken in one run. Start one with `python -m benchmarks.NAME`."""
