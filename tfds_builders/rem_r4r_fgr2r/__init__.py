"""The `rem_r4r_fgr2r` dataset."""
