"""Watching models over time: periods, trends and alerts."""
