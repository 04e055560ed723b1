"""Readers of source files, generated houses, vocabulary and features."""
