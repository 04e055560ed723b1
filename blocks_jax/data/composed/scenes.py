"""Random boards with towers, rows and scattered blocks, as the corpus has."""

import math
import random
from typing import NamedTuple

import numpy as np

from blocks_jax.data import board

Point = tuple[float, float]  # x and z, in spaces.

_CLEARANCE = 0.95


class Pile(NamedTuple):
  x: float
  z: float
  blocks: tuple[int, ...]  # Their slots, from the floor up.

  @property
  def point(self) -> Point:
    return self.x, self.z

  def gap(self, point: Point) -> float:
    """Is 1 for a neighbour, at a side or at a corner."""
    return max(abs(self.x - point[0]), abs(self.z - point[1]))

  def distance(self, point: Point) -> float:
    return math.hypot(self.x - point[0], self.z - point[1])


class Scene:
  def __init__(self, rng: random.Random, decoration: str):
    self.decoration, self.blank = decoration, decoration == "blank"
    self.edge = board.extent(decoration) / board.SPACE
    self.piles: list[Pile] = []
    if self.blank:
      count = rng.choice((10, 10, 10, 10, 10, 10, 9, 8, 7, 6, 5, 4, 3))
      self._build_blank(rng, count)
    else:
      count = rng.choice((20, 20, 20, 19, 18, 16, 14, 12, 10, 8, 5, 3))
      self._build_named(rng, count)
    self.towers = [pile for pile in self.piles if len(pile.blocks) > 1]
    self.lone = [
      pile
      for pile in self.piles
      if len(pile.blocks) == 1 and len(self.touching(pile)) == 1
    ]
    self.blocks = np.zeros((count, 3), np.float32)
    for pile in self.piles:
      for level, slot in enumerate(pile.blocks):
        self.blocks[slot] = self.place(pile.point, level)

  def place(self, point: Point, level: int) -> np.ndarray:
    height = board.floor(self.decoration) + level * board.SIDE
    return np.array(
      [point[0] * board.SPACE, height, point[1] * board.SPACE], np.float32
    )

  def touching(self, pile: Pile) -> list[Pile]:
    """Returns the pile and its neighbours."""
    return [other for other in self.piles if other.gap(pile.point) < 1.1]

  def cluster(self, pile: Pile) -> list[Pile]:
    found = [pile]
    for member in found:
      found += [other for other in self.touching(member) if other not in found]
    return found

  def is_free(self, point: Point) -> bool:
    on_board = max(map(abs, point)) <= self.edge + 1e-6
    return on_board and all(p.gap(point) >= _CLEARANCE for p in self.piles)

  def anywhere(self, rng: random.Random) -> Point:
    return rng.uniform(-1, 1) * self.edge, rng.uniform(-1, 1) * self.edge

  def _build_blank(self, rng: random.Random, count: int) -> None:
    order = rng.uniform(0, 0.6)  # The share of blocks put on or by another.
    for slot in rng.sample(range(count), count):
      if self.piles and rng.random() < order / 2:
        i = rng.randrange(len(self.piles))
        self.piles[i] = self.piles[i]._replace(
          blocks=(*self.piles[i].blocks, slot)
        )
      else:
        self._add(
          rng, slot, rng.random() < order / 1.5, self.piles, board.SIDES
        )

  def _build_named(self, rng: random.Random, count: int) -> None:
    """A drawing on the lattice, with the blocks not yet used lying around."""
    slots, drawn = rng.sample(range(count), count), rng.randint(0, count - 1)
    if drawn:
      self.piles.append(
        Pile(rng.randint(-3, 3), rng.randint(-5, 5), (slots[0],))
      )
    steps = (*board.SIDES, *board.SIDES, *board.CORNERS)
    for i in range(len(self.piles), count):
      self._add(rng, slots[i], i < drawn, self.piles[-2:], steps)

  def _add(
    self,
    rng: random.Random,
    slot: int,
    beside: bool,
    hosts: list[Pile],
    steps: tuple[board.Direction, ...],
  ) -> None:
    while True:
      point = self.anywhere(rng)
      # The hosts may be hemmed in, so now and then any place will do.
      if beside and hosts and rng.random() < 0.95:
        host, (x, z) = rng.choice(hosts), rng.choice(steps)
        point = host.x + x, host.z + z
      if self.is_free(point):
        self.piles.append(Pile(*point, (slot,)))
        return
