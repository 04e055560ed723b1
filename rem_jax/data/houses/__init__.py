"""Generated houses: a data set in the real formats that needs no download."""

from rem_jax.data.houses.writing import write_houses

__all__ = ["write_houses"]
VERSION = 1  # Raise it when the same seed gives other houses.
