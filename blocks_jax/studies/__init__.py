"""The runs, statistics, tables and figures of the paper's study."""
