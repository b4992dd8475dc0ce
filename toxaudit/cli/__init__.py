"""Internal: the Typer commands."""
