"""The R2R and R4R metrics, in float64 on the host."""

import collections
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from rem_jax.data.episodes import Episode
from rem_jax.data.scans import Scan, without_turns

SUCCESS_RADIUS = 3.0  # Metres.
NAMES = (
  "length",
  "nav_error",
  "oracle_success",
  "success",
  "spl",
  "cls",
  "ndtw",
  "sdtw",
)


def measure(
  scans: Mapping[str, Scan],
  episodes: Sequence[Episode],
  walks: Sequence[Sequence[str]],
) -> dict[str, np.ndarray]:
  """Returns each metric for each episode, given the viewpoints it visited."""
  # Episodes of equal shape are measured together, with no padding.
  groups = collections.defaultdict(list)
  for i, (episode, visited) in enumerate(zip(episodes, walks, strict=True)):
    scan = scans[episode.scan]
    walk = np.array([scan.index[v] for v in without_turns(visited)])
    path = np.array([scan.index[v] for v in episode.path])
    metres = scan.distances
    groups[len(walk), len(path)].append(
      (
        i,
        metres[walk[:, None], path],
        metres[walk[:-1], walk[1:]].sum(),
        metres[path[:-1], path[1:]].sum(),
      )
    )
  columns = {name: np.empty(len(episodes)) for name in NAMES}
  for group in groups.values():
    rows, *measured = map(np.array, zip(*group, strict=True))
    for name, values in _metrics(*measured).items():
      columns[name][rows] = values
  return columns


def summarize(columns: Mapping[str, np.ndarray]) -> dict[str, float]:
  return {name: float(values.mean()) for name, values in columns.items()}


def _metrics(
  gaps: np.ndarray, walked: np.ndarray, path_length: np.ndarray
) -> dict[str, np.ndarray]:
  """`gaps[episode, i, j]` is from the walk's i-th node to the path's j-th."""
  shortest, error = gaps[:, 0, -1], gaps[:, -1, -1]
  success = error < SUCCESS_RADIUS
  coverage = np.exp(-gaps.min(1) / SUCCESS_RADIUS).mean(1)
  expected = coverage * path_length
  ndtw = np.exp(-_time_warp(gaps) / (SUCCESS_RADIUS * gaps.shape[2]))
  return {
    "length": walked,
    "nav_error": error,
    "oracle_success": gaps[:, :, -1].min(1) < SUCCESS_RADIUS,
    "success": success,
    "spl": success * _share(shortest, np.maximum(shortest, walked)),
    "cls": coverage * _share(expected, expected + abs(expected - walked)),
    "ndtw": ndtw,
    # SDTW's authors count exactly 3 m as a success; R2R's do not.
    "sdtw": ndtw * (error <= SUCCESS_RADIUS),
  }


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
  """Divides, counting 0/0 (nowhere to go, and no move made) as perfect."""
  return np.divide(part, whole, out=np.ones_like(part), where=whole > 0)


def _time_warp(gaps: np.ndarray) -> np.ndarray:
  episodes, walk, path = gaps.shape
  cost = np.full((walk + 1, path + 1, episodes), np.inf)
  cost[0, 0] = 0
  for i, j in itertools.product(range(walk), range(path)):
    best = np.minimum(cost[i, j], np.minimum(cost[i + 1, j], cost[i, j + 1]))
    cost[i + 1, j + 1] = gaps[:, i, j] + best
  return cost[-1, -1]
