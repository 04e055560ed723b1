"""Draws without replacement from ranges that are too large to shuffle."""

from collections.abc import Iterator

import numpy as np

_BLOCK = 1024  # Random numbers drawn at once.


def lazy_permutation(size: int, rng: np.random.Generator) -> Iterator[int]:
  """Yields `range(size)` in random order, at the cost of what is taken."""
  # Fisher-Yates, storing only the entries that have been moved.
  moved: dict[int, int] = {}
  for start in range(0, size, _BLOCK):
    places = np.arange(start, min(start + _BLOCK, size))
    for i, j in enumerate(rng.integers(places, size).tolist(), start):
      yield moved.get(j, j)
      moved[j] = moved.pop(i, i)
