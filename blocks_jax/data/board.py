"""The board's measures. +x is right or east, +z is top or north, y is up."""

from typing import Any

SIDE = 0.1524  # Of a block; the unit of every reported distance.
SPACE = 1 / 6  # Between the centres of neighbours.
MAX_BLOCKS = 20
MAX_COORDINATE = 1.2  # Labeled boards span ±1, unlabeled ones ±0.8.
ABSENT = -1.0  # All three coordinates of an empty slot.

DECORATIONS = ("blank", "logo", "digit")

# The eight neighbouring places, as steps in x and z.
NORTH, SOUTH, WEST, EAST = (0, 1), (0, -1), (-1, 0), (1, 0)
SIDES = (NORTH, SOUTH, WEST, EAST)
CORNERS = ((1, 1), (-1, 1), (1, -1), (-1, -1))
Direction = tuple[int, int]


def extent(decoration: str) -> float:
  return 0.8 if decoration == "blank" else 1.0


def floor(decoration: str) -> float:
  """Returns the height of a block that stands on the board."""
  return SIDE / 2 if decoration == "blank" else 0.1


def present(blocks: Any) -> Any:
  """Returns which slots hold a block. Takes NumPy or JAX arrays."""
  return blocks[..., 1] != ABSENT


def distance(a: Any, b: Any) -> Any:
  """Returns block distances. Takes NumPy or JAX arrays."""
  return ((a - b) ** 2).sum(-1) ** 0.5 / SIDE
