"""The `rem_r2r_fgr2r` dataset."""
