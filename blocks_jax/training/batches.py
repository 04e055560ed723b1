"""Which rows each of a network's updates trains on."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from blocks_jax.data.tables import Rows
from blocks_jax.settings import Settings
from rem_jax.runtime.shuffling import Shuffled


class Batches:
  """Shuffled passes over parts of a table. A step's depend only on the seed.

  The rows of several batches are drawn at once and then grouped, usually by
  length, since a batch takes as long as its longest sentence.
  """

  def __init__(
    self,
    table: Rows,
    parts: Sequence[tuple[np.ndarray, float]],
    settings: Settings,
    seed: int,
    moves: np.ndarray | None = None,
  ):
    """Sets the order.

    Args:
      table: The rows.
      parts: Sets of row numbers, each with its weight in the mix.
      settings: Gives the sizes of a batch and of a pool.
      seed: Gives the order.
      moves: Each row's move, to group a whole pass by that instead.
    """
    self._table, self._pool, keys = table, settings.length_pool, table.lengths
    if moves is not None:
      count = sum(len(rows) for rows, _ in parts)
      self._pool, keys = -(-count // settings.batch_size), moves
    shares = np.cumsum([0, *(weight for _, weight in parts)])
    drawn = self._pool * settings.batch_size
    sizes = np.diff(np.round(shares / shares[-1] * drawn)).astype(int)
    streams = [
      (rows, Shuffled(len(rows), size, seed, stream))
      for stream, ((rows, _), size) in enumerate(zip(parts, sizes, strict=True))
      if size
    ]

    @functools.lru_cache(2)
    def pool(number: int) -> np.ndarray:
      rng = np.random.default_rng([seed, number])
      rows = np.concatenate([rows[order[number]] for rows, order in streams])
      rows = rng.permutation(rows)
      grouped = rows[keys[rows].argsort(kind="stable")]
      return rng.permutation(grouped.reshape(self._pool, -1))

    self._rows_of_pool = pool

  def at(self, steps: Iterable[int]) -> Rows:
    places = (divmod(step, self._pool) for step in steps)
    rows = [self._rows_of_pool(pool)[batch] for pool, batch in places]
    return self._table.take(np.stack(rows))
