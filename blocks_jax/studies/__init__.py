"""The runs, tables and figures of the paper's study."""
