"""A house as the page draws it: from above, one floor at a time."""

from typing import Any

import numpy as np

from rem_jax.data.scans import Scan

_SAME_LEVEL, _STOREY = 0.3, 1.8  # Metres.
_SMALLEST_FLOOR = 3  # Viewpoints at one level; fewer are steps of a stair.


def of(scan: Scan) -> dict[str, Any]:
  return {
    "ids": scan.viewpoints,
    "places": scan.positions[:, :2].round(2).tolist(),
    "floors": floors(scan.positions[:, 2]).tolist(),
    "edges": scan.edges.tolist(),
  }


def floors(heights: np.ndarray) -> np.ndarray:
  """Numbers each height's floor from 0. Floors are the most crowded levels."""
  gaps = abs(heights[:, None] - heights)
  crowds = (gaps < _SAME_LEVEL).sum(1)
  levels: list[float] = []
  while not levels or crowds.max() >= _SMALLEST_FLOOR:
    fullest = crowds.argmax()
    levels.append(heights[fullest])
    crowds[gaps[fullest] < _STOREY] = 0
  return abs(heights[:, None] - np.sort(levels)).argmin(1)
