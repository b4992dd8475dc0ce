"""Internal: a table in, a Plotly figure out."""
