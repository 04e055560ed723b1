"""The runs, tables and figures that show what mixing brings."""
