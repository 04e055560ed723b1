"""Divides one floor, a grid of cells, into rooms joined by doors."""

import dataclasses
import itertools

import networkx as nx
import numpy as np

from rem_jax.data.houses import chance

Cell = tuple[int, int]
Door = tuple[Cell, Cell]

_MIN_ROOM_SIDE = 2
_MAX_ROOM_CELLS = 9
_HALLWAY_PROBABILITY = 0.6
# Doors beyond a spanning tree make loops. Few, so doors stay bottlenecks.
_ROOMS_PER_LOOP = 4


@dataclasses.dataclass(frozen=True)
class Room:
  """A rectangle of cells."""

  xs: range
  ys: range

  @property
  def cells(self) -> list[Cell]:
    return list(itertools.product(self.xs, self.ys))

  @property
  def is_hallway(self) -> bool:
    return min(len(self.xs), len(self.ys)) < _MIN_ROOM_SIDE


def draw_rooms(rng: np.random.Generator, width: int, depth: int) -> list[Room]:
  """Tiles a floor with rooms, often on both sides of a hallway."""
  xs, ys = range(width), range(depth)
  if depth <= 2 * _MIN_ROOM_SIDE or rng.random() > _HALLWAY_PROBABILITY:
    return _subdivide(rng, Room(xs, ys))
  hallway = chance.pick(rng, ys[_MIN_ROOM_SIDE:-_MIN_ROOM_SIDE])
  return [
    Room(xs, ys[hallway : hallway + 1]),
    *_subdivide(rng, Room(xs, ys[:hallway])),
    *_subdivide(rng, Room(xs, ys[hallway + 1 :])),
  ]


def draw_doors(rng: np.random.Generator, rooms: list[Room]) -> list[Door]:
  """Returns pairs of adjacent cells whose doors connect all the rooms."""
  walls = _shared_walls(rooms)
  graph = nx.Graph()
  for first, second in walls:
    # Rooms open on to the hallway before they open on to each other.
    on_hallway = rooms[first].is_hallway or rooms[second].is_hallway
    graph.add_edge(first, second, weight=rng.random() - 0.5 * on_hallway)
  tree = nx.minimum_spanning_tree(graph)
  needed = [pair for pair in walls if tree.has_edge(*pair)]
  spare = [pair for pair in walls if not tree.has_edge(*pair)]
  loops = chance.shuffled(rng, spare)[: len(rooms) // _ROOMS_PER_LOOP]
  return [chance.pick(rng, walls[pair]) for pair in needed + loops]


def _subdivide(rng: np.random.Generator, room: Room) -> list[Room]:
  """Cuts across the longer side until every part is small enough."""
  xs, ys = room.xs, room.ys
  if len(xs) * len(ys) <= _MAX_ROOM_CELLS:
    return [room]
  longer_side = max(len(xs), len(ys))
  cuts = range(_MIN_ROOM_SIDE, longer_side - _MIN_ROOM_SIDE + 1)
  # Uniform cuts would leave mostly 2 x 2 rooms, with few ways to choose from.
  cut = 3 if longer_side == 6 else chance.pick(rng, cuts)
  if len(xs) == longer_side:
    parts = Room(xs[:cut], ys), Room(xs[cut:], ys)
  else:
    parts = Room(xs, ys[:cut]), Room(xs, ys[cut:])
  return [piece for part in parts for piece in _subdivide(rng, part)]


def _shared_walls(rooms: list[Room]) -> dict[tuple[int, int], list[Door]]:
  """Maps each pair of touching rooms to the places where a door could go."""
  room_at = {cell: i for i, room in enumerate(rooms) for cell in room.cells}
  walls: dict[tuple[int, int], list[Door]] = {}
  for (x, y), here in room_at.items():
    for beside in ((x + 1, y), (x, y + 1)):
      there = room_at.get(beside, here)
      if there != here:
        pair = min(here, there), max(here, there)
        walls.setdefault(pair, []).append(((x, y), beside))
  return walls
