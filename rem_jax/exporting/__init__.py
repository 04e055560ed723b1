"""Turns mixed scenes into the files of ordinary houses."""
