"""Extra training paths, read from other people's files or drawn afresh."""

from rem_jax.data.augmented.packing import Augmented
from rem_jax.data.augmented.reading import read
from rem_jax.data.augmented.sampling import sample

__all__ = ["Augmented", "read", "sample"]
