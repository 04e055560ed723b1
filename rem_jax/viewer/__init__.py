"""Gathers what a page shows, and writes it with the scripts in `assets/`."""
