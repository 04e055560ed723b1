"""The `blocks_labeled` dataset."""
