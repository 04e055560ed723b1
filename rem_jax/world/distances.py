"""Lays out the distances in whole scans, and in scans with an edge cut.

A row holds the metres from every viewpoint of one graph to one target. Mixing
at any edge cuts thousands, so such a graph gets only the rows that it needs.
"""

from collections.abc import Collection, Mapping

import numpy as np

from rem_jax.data.episodes import Edge
from rem_jax.data.scans import Scan
from rem_jax.runtime.errors import InputError

MAX_DISTANCES = 2**31
# For each undirected edge, the viewpoints that rows are needed for.
Targets = Mapping[Edge, Collection[str]]


class DistanceTables:
  """The arrays of the same names in `World`.

  Attributes:
    distances: The rows, after one of NaNs that stands for all missing ones.
    distance_rows: For each graph, where the row of each viewpoint starts.
    graph_starts: Where a scan, or a cut edge's graph, is in `distance_rows`.
  """

  def __init__(self, scans: Mapping[str, Scan], cuts: Targets):
    sizes = {name: len(scan.viewpoints) for name, scan in scans.items()}
    wanted = {
      cut: sorted({scans[cut.scan].index[v] for v in (*cut[1:], *targets)})
      for cut, targets in sorted(cuts.items())
    }
    filled = max(sizes.values())
    total = filled + sum(size**2 for size in sizes.values())
    total += sum(sizes[cut.scan] * len(rows) for cut, rows in wanted.items())
    if total >= MAX_DISTANCES:
      raise InputError(
        f"The scans need {total:,} distances; the limit is {MAX_DISTANCES:,}"
      )
    self.distances = np.full(total, np.nan, np.float32)
    self.distance_rows = np.zeros(
      sum(sizes.values()) + sum(sizes[cut.scan] for cut in wanted), np.int32
    )
    self.graph_starts: dict[str | Edge, int] = {}
    start = 0
    graphs: list[str | Edge] = [*scans, *wanted]
    for key in graphs:
      if isinstance(key, str):
        targets, rows = list(range(sizes[key])), scans[key].distances
      else:
        targets = wanted[key]
        rows = scans[key.scan].distances_without(
          key.source, key.target, targets
        )
      count, size = rows.shape
      self.graph_starts[key] = start
      self.distances[filled : filled + rows.size] = rows.ravel()
      self.distance_rows[start:][targets] = filled + size * np.arange(count)
      start, filled = start + size, filled + rows.size

  def between(self, graph: str | Edge, source: int, target: int) -> float:
    """Takes viewpoints by their places in the scan."""
    row = self.distance_rows[self.graph_starts[graph] + target]
    return self.distances.item(row + source)
