"""The paper's five templates (its Table 1), with its appendix's word lists."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blocks_jax.data import board, names, text
from blocks_jax.data.board import EAST, NORTH, SOUTH, WEST, Direction
from blocks_jax.data.examples import Example

KINDS = ("TA", "TR", "SA", "SR", "Labeled")
SIZES = {"train": 2_000, "test": 1_000}

_BLOCKS = 10
_CORNER_TARGET = 0.7
_MARGIN = board.SIDE / 2  # By which the described block beats the next one.

_ACTIONS = ("move", "place", "reposition")
_CENTERS = ("center", "middle", "center of the board", "middle of the board")
_EXTREMES = {
  side: tuple(phrases.split(", "))
  for side, phrases in {
    NORTH: "topmost, top-most, top most, highest, uppermost, upper most",
    SOUTH: "bottommost, bottom-most, bottom most, lowest, lowermost, "
    "lower most",
    WEST: "leftmost, left-most, left most, far left, farthest left",
    EAST: "rightmost, right-most, right most, far right, farthest right",
  }.items()
}
_CORNERS = {
  (x, z): (
    f"{pole}{compass} corner",
    f"{pole} {compass} corner",
    f"{pole}{compass}ern",
    f"{end} {side} corner",
    f"{half} {side} corner",
    f"{half} {side} corner",  # The appendix lists it twice.
    f"{half} {side} hand corner",
  )
  for z, pole, end, half in (
    (1, "north", "top", "upper"),
    (-1, "south", "bottom", "lower"),
  )
  for x, compass, side in ((1, "east", "right"), (-1, "west", "left"))
}
_DIRECTIONS = {
  NORTH: ("north", "up"),
  SOUTH: ("south", "down"),
  WEST: ("west", "left", "to the left"),
  EAST: ("east", "right", "to the right"),
  **{corner: (forms[0].split()[0],) for corner, forms in _CORNERS.items()},
}
_RELATIONS = {
  NORTH: ("above", "north of"),
  SOUTH: ("below", "south of"),
  WEST: ("to the left of", "west of"),
  EAST: ("to the right of", "east of"),
  **{
    (x, z): (
      f"{_DIRECTIONS[x, z][0]} of",
      f"{'above' if z > 0 else 'below'} and {_DIRECTIONS[x, 0][2]} of",
    )
    for x, z in board.CORNERS
  },
}


class _Draft(NamedTuple):
  phrase: str  # What follows the action.
  places: np.ndarray  # [N, 2]; NaN in an empty slot.
  source: int
  target: np.ndarray  # [2]


def generate(kind: str, split: str, size: int | None = None) -> list[Example]:
  """Returns a fixed set of examples. A smaller set begins a larger one."""
  rng = random.Random(f"{kind} {split}")
  found: list[Example] = []
  while len(found) < (SIZES[split] if size is None else size):
    decoration = rng.choice(("logo", "digit")) if kind == "Labeled" else "blank"
    draft = _DRAFTERS[kind](rng, decoration)
    if draft and _has_room(draft, decoration):
      name = f"{kind}-{split}-{len(found)}"
      height = board.floor(decoration)
      blocks = np.insert(draft.places, 1, height, 1).astype(np.float32)
      blocks[np.isnan(blocks[:, 0])] = board.ABSENT
      example = Example(
        id=name,
        move=name,
        instruction=f"{rng.choice(_ACTIONS).title()} the {draft.phrase}.",
        decoration=decoration,
        blocks=blocks,
        source=draft.source,
        target=np.insert(draft.target, 1, height).astype(np.float32),
      )
      found.append(example)
  return found


def words(labeled: bool) -> set[str]:
  """Returns every word that the labeled or the other templates can use."""
  lists: list[Sequence[str]] = [_ACTIONS, ["the block ."]]
  if labeled:
    digits = [names.written(slot, "digit") for slot in range(board.MAX_BLOCKS)]
    lists += [*_RELATIONS.values(), names.LOGOS, digits]
  else:
    lists += [*_EXTREMES.values(), *_CORNERS.values(), *_DIRECTIONS.values()]
    lists += [_CENTERS, names.NUMBERS[:4], ["1 2 3 4 space spaces"]]
  return {
    word for phrases in lists for word in text.tokenize(" ".join(phrases))
  }


def _to_center_from_corner(rng: random.Random, _: str) -> _Draft | None:
  corner = rng.choice(board.CORNERS)
  places = _scatter(rng, "blank")
  gaps = np.linalg.norm(
    places - board.extent("blank") * np.array(corner), axis=1
  )
  return _to_center(rng, rng.choice(_CORNERS[corner]), places, gaps)


def _to_center_from_extreme(rng: random.Random, _: str) -> _Draft | None:
  side = rng.choice(board.SIDES)
  places = _scatter(rng, "blank")
  return _to_center(rng, rng.choice(_EXTREMES[side]), places, -places @ side)


def _to_center(
  rng: random.Random, description: str, places: np.ndarray, gaps: np.ndarray
) -> _Draft | None:
  first, second = gaps.argsort()[:2]
  if gaps[second] - gaps[first] < _MARGIN:
    return None
  phrase = f"{description} block to the {rng.choice(_CENTERS)}"
  return _Draft(phrase, places, int(first), np.zeros(2))


def _from_center_to_corner(rng: random.Random, _: str) -> _Draft:
  corner = rng.choice(board.CORNERS)
  phrase = f"to the {rng.choice(_CORNERS[corner])}"
  return _from_center(rng, phrase, corner, _CORNER_TARGET)


def _from_center_by_spaces(rng: random.Random, _: str) -> _Draft:
  direction, count = rng.choice(list(_DIRECTIONS)), rng.randint(1, 4)
  number = rng.choice((str(count), names.NUMBERS[count - 1]))
  spaces = "spaces" if count > 1 else "space"
  phrase = f"{number} {spaces} {rng.choice(_DIRECTIONS[direction])}"
  return _from_center(rng, phrase, direction, count * board.SPACE)


def _from_center(
  rng: random.Random, phrase: str, direction: Direction, length: float
) -> _Draft:
  source = rng.randrange(_BLOCKS)
  places = np.roll(_scatter(rng, "blank", [(0.0, 0.0)]), source, 0)
  target = length * np.array(direction)
  return _Draft(f"center block {phrase}", places, source, target)


def _beside_named_block(rng: random.Random, decoration: str) -> _Draft:
  # Any ten of the twenty, so that every name is taught.
  slots = rng.sample(range(board.MAX_BLOCKS), _BLOCKS)
  places = np.full((board.MAX_BLOCKS, 2), np.nan)
  places[slots] = _scatter(rng, decoration)
  moved, anchor = (names.written(slot, decoration) for slot in slots[:2])
  direction = rng.choice(list(_RELATIONS))
  relation = rng.choice(_RELATIONS[direction])
  target = places[slots[1]] + board.SPACE * np.array(direction)
  phrase = f"{moved} block {relation} the {anchor} block"
  return _Draft(phrase, places, slots[0], target)


def _scatter(
  rng: random.Random,
  decoration: str,
  fixed: Sequence[tuple[float, float]] = (),
) -> np.ndarray:
  """Places blocks on the floor at random, none overlapping another."""
  extent, places = board.extent(decoration), list(fixed)
  while len(places) < _BLOCKS:
    x, z = rng.uniform(-extent, extent), rng.uniform(-extent, extent)
    if all(max(abs(x - a), abs(z - b)) >= board.SPACE for a, b in places):
      places.append((x, z))
  return np.array(places)


def _has_room(draft: _Draft, decoration: str) -> bool:
  """Whether the target is on the board, and no block is in its way."""
  in_the_way = np.abs(draft.places - draft.target).max(1) < board.SIDE
  on_board = np.abs(draft.target).max() <= board.extent(decoration)
  return bool(on_board and not in_the_way.any())


_DRAFTERS = {
  "TA": _to_center_from_corner,
  "TR": _to_center_from_extreme,
  "SA": _from_center_to_corner,
  "SR": _from_center_by_spaces,
  "Labeled": _beside_named_block,
}
