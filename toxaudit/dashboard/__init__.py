"""Internal: the Streamlit shell and its pages."""
