"""Random choice among Python objects."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

_T = TypeVar("_T")


def pick(rng: np.random.Generator, options: Sequence[_T]) -> _T:
  """Returns one option; `rng.choice` would slowly copy them to an array."""
  return options[int(rng.random() * len(options))]


def shuffled(rng: np.random.Generator, options: Sequence[_T]) -> list[_T]:
  """Returns the options in a random order."""
  return [options[index] for index in rng.permutation(len(options))]
