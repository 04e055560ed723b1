"""Batches, the compiled updates, and networks trained side by side."""
