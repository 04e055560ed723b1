"""The `blocks_unlabeled` dataset."""
