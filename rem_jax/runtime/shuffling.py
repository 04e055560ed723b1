"""The order of the training data."""

import functools

import numpy as np


class Shuffled:
  """Shuffled passes over some rows. A step's depend only on the arguments."""

  def __init__(self, count: int, size: int, seed: int, stream: int = 0):
    self._count, self._size = count, size

    @functools.lru_cache(2)
    def order(epoch: int) -> np.ndarray:
      return np.random.default_rng([seed, epoch, stream]).permutation(count)

    self._order = order

  def __getitem__(self, step: int) -> np.ndarray:
    drawn = step * self._size + np.arange(self._size)
    epochs, places = np.divmod(drawn, self._count)
    return np.concatenate(
      [self._order(e)[places[epochs == e]] for e in np.unique(epochs)]
    )
