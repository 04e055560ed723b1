"""Phrases that pick out one pile. Each rule may find none, or a tie."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from blocks_jax.data import board, names
from blocks_jax.data.board import NORTH, SOUTH, WEST, Direction
from blocks_jax.data.composed import wording as w
from blocks_jax.data.composed.scenes import Pile, Point, Scene

_MARGIN = 0.25  # In spaces. Nearer than this, two candidates tie.


class Reference(NamedTuple):
  phrase: str
  pile: Pile


Rule = Callable[[random.Random, Scene], Reference | None]


def any_block(rng: random.Random, scene: Scene) -> Reference:
  """Returns a block by its name, or else by where it is."""
  if not scene.blank:
    return _named(rng, scene)
  while True:
    (rule,) = rng.choices(list(_RULES), list(_RULES.values()))
    if found := rule(rng, scene):
      return found


def landmark(rng: random.Random, scene: Scene) -> Reference:
  """Like `any_block`, but people steer by towers where there are some."""
  found = _tower(rng, scene) if rng.random() < 0.3 else None
  return found or any_block(rng, scene)


def _named(rng: random.Random, scene: Scene) -> Reference:
  pile = rng.choice(scene.piles)
  (slot,) = pile.blocks
  name = names.written(slot, scene.decoration)
  if scene.decoration == "logo":
    forms = name, f"the {name} {{block|block|box|cube|logo}}"
    return Reference(w.either(*forms), pile)
  name = w.either(name, name, name, name, names.NUMBERS[slot])
  forms = name, f"{{block|block|box|number}} {name}"
  return Reference(w.either(*forms, forms[1], f"the {name} block"), pile)


def _least(
  phrase: str,
  piles: Sequence[Pile],
  cost: Callable[[Pile], float],
  rank: int = 0,
) -> Reference | None:
  ranked = sorted(piles, key=cost)
  if rank >= len(ranked):
    return None
  rivals = ranked[max(rank - 1, 0) : rank] + ranked[rank + 1 : rank + 2]
  if any(abs(cost(rival) - cost(ranked[rank])) < _MARGIN for rival in rivals):
    return None
  return Reference(phrase, ranked[rank])


def _toward(side: Direction) -> Callable[[Pile], float]:
  return lambda pile: -pile.x * side[0] - pile.z * side[1]


def _near(point: Point) -> Callable[[Pile], float]:
  return lambda pile: pile.distance(point)


def _kind(rng: random.Random, scene: Scene) -> tuple[str, list[Pile]]:
  """Returns a noun, and the piles that it can mean."""
  if rng.random() < 0.15:
    adjective = "{lone|lone|single|single|solo|freestanding}"
    return f"{adjective} {w.BLOCK}", scene.lone
  return w.BLOCK, scene.piles


def _extreme(rng: random.Random, scene: Scene) -> Reference | None:
  (noun, piles), side = _kind(rng, scene), rng.choice(board.SIDES)
  end = w.SIDE[side]
  short = f"the {w.extreme(side)} {noun}"
  phrase = w.either(
    *[short] * 4,
    f"{short} on the {w.BOARD}",
    f"the {noun} {w.WHICH_IS} {{farthest|furthest|all the way}} {w.WAY[side]}",
    f"the {noun} {{at|on|near|from}} the {{|far|very}} "
    f"{end} {{|of the {w.BOARD}}}",
    f"the {noun} {w.WHICH_IS} {w.NEAREST} to the {end} "
    f"{{|edge|edge of the {w.BOARD}}}",
  )
  return _least(phrase, piles, _toward(side))


def _ranked(rng: random.Random, scene: Scene) -> Reference | None:
  (noun, piles), side = _kind(rng, scene), rng.choice(board.SIDES)
  rank = rng.choice((1, 1, 1, 1, 2, 2, 3))
  nth, end = w.ordinal(rank), w.SIDE[side]
  phrase = w.either(
    f"the {nth} {{||-}} {w.extreme(side)} {noun}",
    f"the {nth} {noun} from the {end}",
    f"the {{{noun} {w.WHICH_IS} {nth} from the {end}|{nth} "
    f"{{from|to}} the {end} {noun}}}",
  )
  return _least(phrase, piles, _toward(side), rank)


def _by_corner(rng: random.Random, scene: Scene) -> Reference | None:
  (noun, piles), (x, z) = _kind(rng, scene), rng.choice(board.CORNERS)
  corner = w.corner((x, z))
  located = f"the {noun} {{in|in|at|from|on}} the {corner} "
  located += "{|corner|corner|hand corner}"
  phrase = w.either(
    *[f"the {corner} {{||||most|corner}} {noun}"] * 3,
    f"the {w.compass((x, z))}ern {{||most}} {noun}",
    *[located] * 2,
    f"the {noun} {w.WHICH_IS} {w.NEAREST} to the {corner} "
    f"corner {{|of the {w.BOARD}}}",
  )
  return _least(phrase, piles, _near((x * scene.edge, z * scene.edge)))


def _central(rng: random.Random, scene: Scene) -> Reference | None:
  noun, piles = _kind(rng, scene)
  middle = "{center|middle}"
  if rng.random() < 0.5:
    phrase = w.either(
      f"the {{center|middle|central|center most|centermost}} {noun}",
      f"the {noun} {w.WHICH_IS} {{in|{w.NEAREST} to}} the "
      f"{middle} {{|of the {w.BOARD}}}",
    )
    return _least(phrase, piles, _near((0, 0)))
  x, z = side = rng.choice(board.SIDES)
  spot = f"{{{w.SIDE[side]} {middle}|{middle} {w.SIDE[side]}}}"
  phrase = (
    f"the {{{spot} {noun}|{noun} {{at|in|from}} the {spot}|"
    f"{middle} {noun} on the {w.SIDE[side]}}}"
  )
  found = _least(phrase, piles, _near((4 * x, 4 * z)))
  return found if found and found.pile.distance((4 * x, 4 * z)) < 2.5 else None


def _extreme_in_region(rng: random.Random, scene: Scene) -> Reference | None:
  region, side = (
    rng.choice((*board.SIDES, *board.CORNERS)),
    rng.choice(board.SIDES),
  )
  x, z = region
  if x and z:
    where = f"in the {w.corner(region)} quadrant"
  elif x * side[0] + z * side[1]:
    return None
  else:
    where = f"{{on|on|in}} the {w.SIDE[region]} {{||side|half}}"
  inside = [pile for pile in scene.piles if pile.x * x >= 0 and pile.z * z >= 0]
  return _least(
    f"the {w.extreme(side)} {w.BLOCK} {where}", inside, _toward(side)
  )


def _tower(rng: random.Random, scene: Scene) -> Reference | None:
  towers = scene.towers
  if not towers:
    return None
  chance = rng.random()
  if chance < 0.15:
    height = len(rng.choice(towers).blocks)
    if height > 5:
      return None
    count = w.number(height)
    word = {2: "double", 3: "triple"}.get(height, "tall")
    phrase = (
      f"the {{stack of {count}|{count} {{|-}} {{block|"
      f"story}} tower|{word} stack}}"
    )
    return _least(phrase, towers, lambda pile: len(pile.blocks) != height)
  if len(towers) == 1:
    return Reference(f"the {w.TOWER}", towers[0])
  if chance < 0.3:
    sign, word = rng.choice(((-1, "tall"), (-1, "tall"), (1, "short")))
    phrase = f"the {word}{{|er|est}} {{tower|stack}}"
    return _least(phrase, towers, lambda pile: sign * len(pile.blocks))
  side = rng.choice((*board.SIDES, *board.SIDES, *board.CORNERS))
  end = w.SIDE.get(side) or w.corner(side)
  phrase = (
    f"the {{{end} {w.TOWER}|{end} {w.TOWER}|{w.TOWER} {{on|at|in}} the {end}}}"
  )
  return _least(phrase, towers, _toward(side))


def _top_of_tower(rng: random.Random, scene: Scene) -> Reference | None:
  if tower := _tower(rng, scene):
    part = (
      f"the {{top {w.BLOCK} {{of|from|off}}|{w.BLOCK} on "
      f"top of|top {{of|of|off}}}}"
    )
    return Reference(f"{part} {tower.phrase}", tower.pile)
  return None


def _by_another(rng: random.Random, scene: Scene) -> Reference | None:
  rule = rng.choice((_tower, _tower, _tower, _extreme, _by_corner))
  if not (host := rule(rng, scene)):
    return None
  others = [pile for pile in scene.piles if pile != host.pile]
  if rng.random() < 0.2:
    phrase = f"the {w.BLOCK} {w.WHICH_IS} {{{w.NEAREST}|next}} to {host.phrase}"
    return _least(phrase, others, _near(host.pile.point))
  x, z = direction = rng.choice((*board.SIDES, *board.SIDES, *board.CORNERS))
  length = (x * x + z * z) ** 0.5

  def lies_that_way(pile: Pile) -> bool:
    along = ((pile.x - host.pile.x) * x + (pile.z - host.pile.z) * z) / length
    return along > 0.85 * pile.distance(host.pile.point)

  phrase = (
    f"the {w.BLOCK} {w.WHICH_IS} {{|||just|directly}} "
    f"{w.beyond(direction)} {host.phrase}"
  )
  return _least(
    phrase, list(filter(lies_that_way, others)), _near(host.pile.point)
  )


def _in_cluster(rng: random.Random, scene: Scene) -> Reference | None:
  cluster = scene.cluster(rng.choice(scene.piles))
  outside = [
    p for p in scene.piles if p not in cluster and len(scene.touching(p)) > 1
  ]
  if not 1 < len(cluster) < 7:
    return None
  count, where = w.number(len(cluster)), ""
  if outside:
    end = rng.choice(board.SIDES)
    if max(map(_toward(end), cluster)) >= min(map(_toward(end), outside)):
      return None
    where = f"{{on|at}} the {w.SIDE[end]}"
  group = w.either(
    "cluster" if len(cluster) > 2 else "pair",
    f"{{group|set|cluster}} of {count}",
    f"{count} {{|touching}} blocks",
  )
  side = rng.choice((*board.SIDES, *board.SIDES, *board.CORNERS))
  end_word = w.SIDE.get(side) or w.corner(side)
  phrase = (
    f"the {end_word} {{||most}} {w.BLOCK} {{of|in|from}} the {group} {where}"
  )
  return _least(phrase, cluster, _toward(side))


def _in_row(rng: random.Random, scene: Scene) -> Reference | None:
  """People count rows from the top and columns from the left."""
  noun, across, along = rng.choice(
    (("row", NORTH, WEST), ("row", NORTH, WEST), ("column", WEST, NORTH))
  )
  depth = _toward(across)
  lines: list[list[Pile]] = []
  for pile in sorted(scene.piles, key=depth):
    if not lines or depth(pile) - depth(lines[-1][0]) > 0.8:
      lines.append([])
    lines[-1].append(pile)
  number = rng.choice((0, len(lines) - 1, rng.randrange(min(len(lines), 5))))
  line = lines[number]
  if number == len(lines) - 1:
    which = w.either("last", w.SIDE[SOUTH if noun == "row" else board.EAST])
  else:
    which = w.ordinal(number) if number else w.either("first", w.SIDE[across])
  rank = rng.randrange(min(len(line), 5))
  nth = w.ordinal(rank) if len(line) > 1 else "{||only}"
  if rank == len(line) - 1 > 0:
    nth = w.either(nth, "last")
  return _least(
    f"the {nth} {w.BLOCK} in the {which} {noun}", line, _toward(along), rank
  )


_RULES: dict[Rule, float] = {
  _extreme: 22,
  _by_corner: 22,
  _ranked: 10,
  _central: 9,
  _extreme_in_region: 7,
  _top_of_tower: 6,
  _by_another: 25,
  _in_cluster: 12,
  _in_row: 6,
}
