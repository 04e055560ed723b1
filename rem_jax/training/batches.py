"""Which episodes each update trains on."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rem_jax.data.vocabulary import PAD
from rem_jax.training.objective import Batch
from rem_jax.world.tables import NO_EDGE, Task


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


def paired(
  tasks_at: Callable[[np.ndarray], Task], order: Shuffled
) -> Callable[[int], Batch]:
  """Returns a function from a step to its guided and sampled minibatches."""
  return lambda step: Batch(*map(tasks_at, np.split(order[step], 2)))


def select(tasks: Task, rows: np.ndarray) -> Task:
  return jax.tree.map(lambda x: x[rows], tasks)


def padded(tasks: Task, tokens: int, places: int) -> Task:
  """Gives tasks from different sources one shape, so nothing recompiles."""

  def widen(x: Any, width: int, fill: int) -> Any:
    return np.pad(x, ((0, 0), (0, width - x.shape[1])), constant_values=fill)

  return dataclasses.replace(
    tasks,
    tokens=widen(tasks.tokens, tokens, PAD),
    path=widen(tasks.path, places, NO_EDGE),
  )
