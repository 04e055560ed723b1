"""The `rem_r4r` dataset."""
