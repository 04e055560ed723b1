"""Image features: each view is a weighted sum of what can be seen in it."""

import math

import numpy as np
import numpy.typing as npt
import scipy.linalg

from rem_jax.data.houses import catalog
from rem_jax.data.houses.house import House, Passage

FEATURE_WIDTH = 64
_ROWS, _COLUMNS = 3, 12
_DOWNWARD_ROW, _LEVEL_ROW = 0, 1
_VIEW_RADIANS = math.tau / _COLUMNS

CONCEPTS = (
  *catalog.ROOMS,
  *catalog.OBJECTS,
  *(passage.value for passage in Passage),
)
_CONCEPT_INDEX = {name: index for index, name in enumerate(CONCEPTS)}
# Hadamard rows are orthogonal and need no seed, so an agent trained on one
# seed's houses can see in another's. Row 0 is constant and is skipped.
CONCEPT_VECTORS = (
  0.35 * scipy.linalg.hadamard(FEATURE_WIDTH)[1 : len(CONCEPTS) + 1]
)

# How strongly things show, where a neighbour's room and object count 1.
_OWN_ROOM_WEIGHT = 0.6
_OWN_OBJECT_WEIGHT = 0.6
_DISTANT_OBJECT_WEIGHT = 0.3
_OVERLAP_WEIGHT = 0.15

# Standard deviations of an entry. The first two are a house's own look, which
# an agent can overfit to.
_HOUSE_OFFSET_STD = 0.2
_CONCEPT_VARIATION_STD = 0.15
_NOISE_STD = 0.08


def render_panoramas(
  rng: np.random.Generator, house: House
) -> npt.NDArray[np.float32]:
  """Returns [V, 36, FEATURE_WIDTH] features; view = 12 * row + column."""
  vectors = rng.normal(CONCEPT_VECTORS, _CONCEPT_VARIATION_STD)
  offset = rng.normal(0, _HOUSE_OFFSET_STD, FEATURE_WIDTH)
  contents = _view_contents(house).reshape(len(house), _ROWS * _COLUMNS, -1)
  features = contents @ vectors + offset
  features += rng.normal(0, _NOISE_STD, features.shape)
  return features.astype(np.float32)


def _view_contents(house: House) -> npt.NDArray[np.float64]:
  """Returns [V, rows, columns, concepts] how much of each concept shows."""
  viewpoints = np.arange(len(house))
  rooms = np.array([_CONCEPT_INDEX[name] for name in house.rooms])
  objects = np.array([_CONCEPT_INDEX[name] for name in house.objects])
  columns = np.rint(house.headings / _VIEW_RADIANS).astype(int) % _COLUMNS
  tilts = np.rint(house.elevations / _VIEW_RADIANS).astype(int)
  rows = np.clip(_LEVEL_ROW + tilts, 0, _ROWS - 1)

  contents = np.zeros((len(house), _ROWS, _COLUMNS, len(CONCEPTS)))
  contents[viewpoints, :, :, rooms] = _OWN_ROOM_WEIGHT
  contents[viewpoints, _DOWNWARD_ROW, :, objects] = _OWN_OBJECT_WEIGHT

  same_room = house.room_ids[:, None] == house.room_ids
  np.fill_diagonal(same_room, False)
  here, there = np.nonzero(same_room & ~house.adjacency)
  contents[here, _LEVEL_ROW, columns[here, there], objects[there]] = (
    _DISTANT_OBJECT_WEIGHT
  )

  here, there = np.nonzero(house.adjacency)
  views = here, rows[here, there], columns[here, there]
  passages = [
    _CONCEPT_INDEX[house.exits[source][target].value]
    for source, target in zip(here.tolist(), there.tolist(), strict=True)
  ]
  # A doorway or a flight of stairs fills the view and hides the near room.
  contents[(*views, rooms[here])] = 0
  contents[(*views, objects[here])] = 0
  neighbors = np.zeros_like(contents)
  for concepts in (rooms[there], objects[there], passages):
    neighbors[(*views, concepts)] = 1
  # Views are 60 degrees wide, so things also show at the next one's edge.
  overlap = np.roll(neighbors, 1, axis=2) + np.roll(neighbors, -1, axis=2)
  return np.maximum(contents, np.maximum(neighbors, _OVERLAP_WEIGHT * overlap))
