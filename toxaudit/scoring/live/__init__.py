"""Models that live outside the run: a Python function, or an endpoint."""
