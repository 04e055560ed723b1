"""A generated house: its viewpoints, what stands at them, and its edges."""

import dataclasses
import enum
import functools

import numpy as np
import numpy.typing as npt


class Passage(enum.Enum):
  """What an edge leads through."""

  OPEN_FLOOR = "open floor"
  DOOR = "door"
  STAIRS_UP = "stairs up"
  STAIRS_DOWN = "stairs down"


@dataclasses.dataclass(frozen=True, eq=False)
class House:
  """A navigation graph of V viewpoints, each beside one object.

  Attributes:
    positions: [V, 3] camera positions in metres, z up.
    room_ids: [V] which room each viewpoint is in; kinds of room may repeat.
    rooms: The kind of room at each viewpoint.
    objects: The object at each viewpoint, the only such one in its room.
    exits: For each viewpoint, its neighbours and the passage to each.
  """

  positions: npt.NDArray[np.float64]
  room_ids: npt.NDArray[np.int64]
  rooms: tuple[str, ...]
  objects: tuple[str, ...]
  exits: tuple[dict[int, Passage], ...]

  def __len__(self) -> int:
    return len(self.positions)

  @functools.cached_property
  def adjacency(self) -> npt.NDArray[np.bool_]:
    """[V, V] whether an edge joins two viewpoints."""
    adjacency = np.zeros((len(self), len(self)), bool)
    for viewpoint, exits in enumerate(self.exits):
      adjacency[viewpoint, list(exits)] = True
    return adjacency

  @functools.cached_property
  def offsets(self) -> npt.NDArray[np.float64]:
    """[V, V, 3] the vector from one viewpoint to another."""
    return self.positions[None] - self.positions[:, None]

  @functools.cached_property
  def headings(self) -> npt.NDArray[np.float64]:
    """[V, V] radians clockwise from +y, from one viewpoint to another."""
    return np.arctan2(self.offsets[..., 0], self.offsets[..., 1])

  @functools.cached_property
  def elevations(self) -> npt.NDArray[np.float64]:
    """[V, V] radians above the horizon, from one viewpoint to another."""
    horizontal = np.linalg.norm(self.offsets[..., :2], axis=-1)
    return np.arctan2(self.offsets[..., 2], horizontal)
