"""The `rem_houses_r4r` dataset."""
