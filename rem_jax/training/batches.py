"""Which episodes each update trains on."""

import functools

import jax
import numpy as np

from rem_jax.training.update import Batch
from rem_jax.world.tables import Task


class Batches:
  """Shuffled passes over the tasks. A batch depends only on seed and step."""

  def __init__(self, tasks: Task, batch_size: int, seed: int):
    self._tasks = tasks
    self._batch_size = batch_size
    self._count = count = len(tasks.goal)
    self._order = functools.lru_cache(2)(
      lambda epoch: np.random.default_rng([seed, epoch]).permutation(count)
    )

  def __getitem__(self, step: int) -> Batch:
    size = 2 * self._batch_size
    epochs, places = np.divmod(step * size + np.arange(size), self._count)
    rows = np.concatenate(
      [self._order(e)[places[epochs == e]] for e in np.unique(epochs)]
    )
    return Batch(*(select(self._tasks, half) for half in np.split(rows, 2)))


def select(tasks: Task, rows: np.ndarray) -> Task:
  return jax.tree.map(lambda x: x[rows], tasks)
