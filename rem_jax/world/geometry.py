"""The Matterport simulator's camera, in closed form."""

import numpy as np

COLUMNS = 12
ROWS = 3
VIEWS = ROWS * COLUMNS
VIEW_ANGLE = np.pi / 6
LEVEL_ROW = 1

VIEW_HEADINGS = np.tile(np.arange(COLUMNS), ROWS) * VIEW_ANGLE
VIEW_ELEVATIONS = (np.arange(VIEWS) // COLUMNS - LEVEL_ROW) * VIEW_ANGLE

# Half the horizontal field of view of its 640 x 480, 60° high camera.
_HALF_FIELD = np.radians(40)
_STAIRS = np.radians(15)


def direction(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
  """Returns heading (zero along +y, clockwise) and elevation of [..., 3]."""
  dx, dy, dz = np.moveaxis(offsets.astype(np.float64), -1, 0)
  return np.arctan2(dx, dy) % (2 * np.pi), np.arctan2(dz, np.hypot(dx, dy))


def wrap(angle: np.ndarray) -> np.ndarray:
  """Returns the equal angle in [-π, π)."""
  return (angle + np.pi) % (2 * np.pi) - np.pi


def slope(elevation: np.ndarray) -> np.ndarray:
  """Returns 1 for stairs up, -1 for stairs down and 0 for level ground."""
  return (elevation > _STAIRS).astype(int) - (elevation < -_STAIRS)


def start_view(heading: np.ndarray) -> np.ndarray:
  """Returns the level view nearest to a heading; halves round upward."""
  column = np.floor(heading % (2 * np.pi) / VIEW_ANGLE + 0.5).astype(np.int32)
  return LEVEL_ROW * COLUMNS + column % COLUMNS


def nearest_view(heading: np.ndarray, elevation: np.ndarray) -> np.ndarray:
  """Returns the view that shows a direction; ties go to the lower index."""
  column = _column_gaps(heading).argmin(-1)
  row = abs(elevation[..., None] - VIEW_ELEVATIONS[::COLUMNS]).argmin(-1)
  return row * COLUMNS + column


def sighting_order(
  heading: np.ndarray, elevation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
  """Returns sort keys, minor first, that put neighbours in EnvDrop's order.

  EnvDrop sweeps the lowest row of views and lists each neighbour when it first
  comes into sight, nearest to the centre of that view first.
  """
  gaps = _column_gaps(heading)
  column = (gaps <= _HALF_FIELD).argmax(-1)
  gap = np.take_along_axis(gaps, column[..., None], -1)[..., 0]
  return np.hypot(gap, elevation - VIEW_ELEVATIONS[0]), column


def _column_gaps(heading: np.ndarray) -> np.ndarray:
  return abs(wrap(heading[..., None] - VIEW_HEADINGS[:COLUMNS]))
