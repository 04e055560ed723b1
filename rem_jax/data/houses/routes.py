"""Draws the shortest paths that instructions will describe."""

import dataclasses
import math

import numpy as np
from scipy.sparse import csgraph

from rem_jax.data.houses.house import House

# R2R's limits.
_MIN_VIEWPOINTS, _MAX_VIEWPOINTS = 4, 7
_MIN_METRES = 5.0


@dataclasses.dataclass(frozen=True)
class Route:
  """A shortest path, its length in metres and the start heading in radians."""

  path: list[int]
  distance: float
  heading: float


def draw_routes(
  rng: np.random.Generator, house: House, count: int
) -> list[Route]:
  """Returns `count` routes, no two with the same start and goal.

  Raises:
    ValueError: If the house has too few paths of a suitable length.
  """
  lengths = np.linalg.norm(house.offsets, axis=-1) * house.adjacency
  distances, predecessors = csgraph.dijkstra(lengths, return_predecessors=True)
  pairs = rng.permutation(np.argwhere(distances >= _MIN_METRES))
  routes: list[Route] = []
  for start, goal in pairs.tolist():
    if len(routes) == count:
      break
    path = [goal]
    while path[0] != start:
      path.insert(0, int(predecessors[start, path[0]]))
    if _MIN_VIEWPOINTS <= len(path) <= _MAX_VIEWPOINTS:
      heading = round(rng.uniform(0, math.tau), 3)
      routes.append(Route(path, float(distances[start, goal]), heading))
  if len(routes) < count:
    raise ValueError(
      f"Asked for {count} paths in a house that has only {len(routes)}; "
      "use more houses and fewer paths per house."
    )
  return routes
