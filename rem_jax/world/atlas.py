"""Turns scans and episodes into the world's tables, on the host."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np

from rem_jax.data.episodes import Edge, Episode, Join
from rem_jax.data.features import FeatureStore
from rem_jax.data.scans import Scan
from rem_jax.runtime.errors import InputError
from rem_jax.world import geometry
from rem_jax.world.tables import NO_EDGE, Scene, Task, World


class Atlas:
  """Numbers the viewpoints of some scans, and builds arrays in those numbers.

  Attributes:
    places: The (scan, viewpoint id) behind each number.
    numbers: The inverse of `places`.
  """

  def __init__(self, scans: Iterable[Scan], joins: Iterable[Join] = ()):
    """Prepares `scans`, and every edge that one of `joins` cuts."""
    self._scans = {scan.name: scan for scan in scans}
    self._scan_numbers = {name: i for i, name in enumerate(self._scans)}
    self.places = [
      (scan.name, viewpoint)
      for scan in self._scans.values()
      for viewpoint in scan.viewpoints
    ]
    self.numbers = {place: i for i, place in enumerate(self.places)}
    self._edges = _edge_tables(list(self._scans.values()))

    # One distance table per cut edge serves every scene that cuts it.
    self._graphs: dict[str | Edge, Scan] = dict(self._scans.items())
    for cut in sorted({_undirected(edge) for join in joins for edge in join}):
      self._graphs[cut] = self._scans[cut.scan].without_edge(*cut[1:])
    sizes = [len(graph.viewpoints) ** 2 for graph in self._graphs.values()]
    if sum(sizes) >= 2**31:
      raise InputError(
        f"The scans need {sum(sizes):,} distances; the limit is {2**31:,}"
      )
    starts = np.cumsum([0, *sizes[:-1]]).tolist()
    self._table_starts = dict(zip(self._graphs, starts, strict=True))

  def world(
    self,
    features: FeatureStore,
    *,
    align_orientation: bool = True,
    replaced_columns: int = 3,
  ) -> World:
    """Returns the tables as NumPy arrays, ready for `jax.device_put`."""
    sizes = np.array([len(scan.viewpoints) for scan in self._scans.values()])
    local = np.concatenate([np.arange(n, dtype=np.int32) for n in sizes])
    tables: dict[str, Any] = dict(
      self._edges,
      scan=np.arange(len(sizes), dtype=np.int32).repeat(sizes),
      distances=np.concatenate(
        [graph.distances.ravel() for graph in self._graphs.values()],
        dtype=np.float32,
      ),
      distance_row=local * sizes.repeat(sizes).astype(np.int32),
      distance_column=local,
      features=features.values,
      panorama=features.rows(self.places),
    )
    return World(
      **tables,
      align_orientation=align_orientation,
      replaced_columns=replaced_columns,
    )

  def tasks(
    self, episodes: Sequence[Episode], tokens: Sequence[Sequence[int]]
  ) -> Task:
    """Returns the episodes as one batch of NumPy arrays."""
    scene_numbers: dict[str | Join, int] = {}
    scene_of = [
      scene_numbers.setdefault(e.join or e.scan, len(scene_numbers))
      for e in episodes
    ]
    scenes = [self.scene(place) for place in scene_numbers]
    paths = [[self.numbers[place] for place in e.places()] for e in episodes]
    arrays: dict[str, Any] = {
      "tokens": _padded(tokens, 0),
      "path": _padded(paths, NO_EDGE),
      "start_view": geometry.start_view(
        np.array([e.heading for e in episodes])
      ),
      "goal": np.array([path[-1] for path in paths], np.int32),
    }
    scene = jax.tree.map(lambda *rows: np.stack(rows)[scene_of], *scenes)
    return Task(scene=scene, **arrays)

  def scene(self, place: str | Join) -> Scene:
    """Returns the overlay for a join, or the empty one for a scan's name."""
    between = np.full((4, 4), np.inf)
    if isinstance(place, str):
      ends, actions, length = [NO_EDGE] * 4, [0] * 4, 0.0
      graphs: list[str | Edge] = [place, place]
    else:
      ends = [self.numbers[e.scan, end] for e in place for end in e[1:]]
      actions = [
        self._edges["neighbors"][end].tolist().index(ends[i ^ 1])
        for i, end in enumerate(ends)
      ]
      graphs = [_undirected(edge) for edge in place]
      length = 0.0
      for i, edge, key in zip((0, 2), place, graphs, strict=True):
        cut = self._graphs[key]
        pair = [cut.index[edge.source], cut.index[edge.target]]
        between[i : i + 2, i : i + 2] = cut.distances[np.ix_(pair, pair)]
        length += (
          float(np.linalg.norm(np.diff(cut.positions[pair], axis=0))) / 2
        )
      between[range(4), range(3, -1, -1)] = length
      for via in range(4):
        between = np.minimum(between, between[:, via, None] + between[via])
    first = place if isinstance(place, str) else place.first.scan
    arrays: dict[str, Any] = {
      "ends": np.array(ends, np.int32),
      "actions": np.array(actions, np.int32),
      "join_length": np.float32(length),
      "between_ends": between.astype(np.float32),
      "first_scan": np.int32(self._scan_numbers[first]),
      "tables": np.array([self._table_starts[g] for g in graphs], np.int32),
    }
    return Scene(**arrays)


def _undirected(edge: Edge) -> Edge:
  return min(edge, edge.reversed())


def _padded(rows: Sequence[Sequence[int]], fill: int) -> np.ndarray:
  lengths = np.array([len(row) for row in rows])
  table = np.full((len(rows), lengths.max()), fill, np.int32)
  table[np.arange(lengths.max()) < lengths[:, None]] = [
    value for row in rows for value in row
  ]
  return table


def _edge_tables(scans: Sequence[Scan]) -> dict[str, np.ndarray]:
  """Returns the [V, A] fields of `World`."""
  starts = np.cumsum([0] + [len(scan.viewpoints) for scan in scans])
  edges = np.concatenate(
    [scan.edges + start for scan, start in zip(scans, starts, strict=False)]
  )
  source, target = np.concatenate([edges, edges[:, ::-1]]).T
  # The simulator holds positions in float32, which moves angles by up to 8e-4.
  positions = np.concatenate([s.positions for s in scans], dtype=np.float32)
  heading, elevation = geometry.direction(positions[target] - positions[source])
  order = np.lexsort((*geometry.sighting_order(heading, elevation), source))

  degrees = np.bincount(source, minlength=starts[-1])
  occupied = np.arange(degrees.max() + 1) < degrees[:, None]

  def table(values: np.ndarray, fill: np.generic) -> np.ndarray:
    result = np.full(occupied.shape, fill)
    result[occupied] = values[order]
    return result

  return {
    "neighbors": table(target, np.int32(NO_EDGE)),
    "headings": table(heading, np.float32(0)),
    "elevations": table(elevation, np.float32(0)),
    "views": table(geometry.nearest_view(heading, elevation), np.int32(0)),
  }
