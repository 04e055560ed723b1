"""Stacks floor plans into a furnished house with one viewpoint a cell."""

import itertools
import math

import networkx as nx
import numpy as np
import numpy.typing as npt

from rem_jax.data.houses import catalog, chance, floor_plan
from rem_jax.data.houses.house import House, Passage

# A place on the grid: x and y in cells, then the floor. Landings lie between.
_Place = tuple[float, float, float]

# Cells across and deep, by number of floors: 36 to 64 viewpoints in all.
_FOOTPRINTS = {
  1: ((6, 6), (6, 7), (7, 6), (7, 7), (6, 8), (8, 7), (8, 6), (8, 8)),
  2: ((4, 6), (6, 4), (6, 5), (5, 6), (7, 4), (3, 7)),
}
_CELL_METRES = 2.1
_FLOOR_METRES = 2.8
# Small enough that a viewpoint's neighbours seldom share a 30 degree view.
_JITTER_METRES = 0.25
CAMERA_HEIGHT_METRES = 1.5


def build_house(rng: np.random.Generator, *, floors: int) -> House:
  """Returns a connected house of one or two floors."""
  width, depth = chance.pick(rng, _FOOTPRINTS[floors])
  kinds = [kind for kind in catalog.ROOMS if catalog.FURNITURE[kind]]
  # A kind of room repeats only once the house has one of each.
  next_kinds = itertools.cycle(chance.shuffled(rng, kinds))

  graph = nx.DiGraph()
  for floor in range(floors):
    rooms = floor_plan.draw_rooms(rng, width, depth)
    for room in rooms:
      kind = catalog.HALLWAY if room.is_hallway else next(next_kinds)
      _add_room(rng, graph, kind, [(x, y, floor) for x, y in room.cells])
    for near, far in floor_plan.draw_doors(rng, rooms):
      _link(graph, (*near, floor), (*far, floor), Passage.DOOR)
  if floors == 2:
    _add_staircase(rng, graph, width)

  index = {place: i for i, place in enumerate(graph)}
  return House(
    positions=_to_metres(rng, list(graph)),
    room_ids=np.array([graph.nodes[place]["room_id"] for place in graph]),
    rooms=tuple(graph.nodes[place]["room"] for place in graph),
    objects=tuple(graph.nodes[place]["object"] for place in graph),
    exits=tuple(
      {index[to]: edge["passage"] for to, edge in graph[place].items()}
      for place in graph
    ),
  )


def _add_room(
  rng: np.random.Generator, graph: nx.DiGraph, kind: str, places: list[_Place]
) -> None:
  """Furnishes a room and links its places, diagonal neighbours included."""
  objects = [
    *chance.shuffled(rng, catalog.FURNITURE[kind]),
    *chance.shuffled(rng, catalog.DECORATIONS),
  ]
  objects = chance.shuffled(rng, objects[: len(places)])
  room_id = len(graph)
  for place, name in zip(places, objects, strict=True):
    graph.add_node(place, room_id=room_id, room=kind, object=name)
  for first, second in itertools.combinations(places, 2):
    if math.dist(first, second) < 2:
      _link(graph, first, second, Passage.OPEN_FLOOR)


def _add_staircase(
  rng: np.random.Generator, graph: nx.DiGraph, width: int
) -> None:
  """Adds two flights that double back at a landing outside the front wall."""
  left = chance.pick(rng, range(width - 1))
  foot, head = chance.shuffled(rng, (left, left + 1))
  landing = (left + 0.5, -1, 0.5)
  _add_room(rng, graph, catalog.LANDING, [landing])
  for lower, upper in itertools.pairwise([(foot, 0, 0), landing, (head, 0, 1)]):
    graph.add_edge(lower, upper, passage=Passage.STAIRS_UP)
    graph.add_edge(upper, lower, passage=Passage.STAIRS_DOWN)


def _link(
  graph: nx.DiGraph, first: _Place, second: _Place, passage: Passage
) -> None:
  graph.add_edges_from([(first, second), (second, first)], passage=passage)


def _to_metres(
  rng: np.random.Generator, places: list[_Place]
) -> npt.NDArray[np.float64]:
  """Scales and jitters the grid, and turns it so no heading is special."""
  positions = np.array(places) * (_CELL_METRES, _CELL_METRES, _FLOOR_METRES)
  jitter = rng.uniform(-_JITTER_METRES, _JITTER_METRES, (len(places), 2))
  angle = rng.uniform(0, math.tau)
  cos, sin = math.cos(angle), math.sin(angle)
  positions[:, :2] = (positions[:, :2] + jitter) @ [[cos, sin], [-sin, cos]]
  positions[:, 2] += CAMERA_HEIGHT_METRES
  # Rounded here, so paths are shortest for exactly the positions on file.
  return positions.round(4)
