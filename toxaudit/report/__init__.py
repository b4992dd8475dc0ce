"""Internal: sentences, charts, the HTML report and the zip."""
