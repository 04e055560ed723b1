"""Which episodes each update trains on."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rem_jax.data.vocabulary import PAD
from rem_jax.runtime.shuffling import Shuffled
from rem_jax.training.objective import Batch
from rem_jax.world.tables import NO_EDGE, Task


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
