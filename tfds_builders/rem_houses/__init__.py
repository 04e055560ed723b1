"""The `rem_houses` dataset."""
