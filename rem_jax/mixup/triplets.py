"""Pairs houses and splices their episodes: section 4.2 of the paper."""

import collections
import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rem_jax.data.episodes import NO_CUT, Edge, Episode, Join
from rem_jax.data.scans import Scan
from rem_jax.mixup.key_edges import key_edge
from rem_jax.runtime.limits import Count, Natural
from rem_jax.world import geometry

_STAIRS = np.radians(15)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
  """Which triplets to make. The defaults are the paper's.

  Attributes:
    num_scenes: The most mixed scenes to make.
    num_instructions: The most instructions to make, spread evenly over them.
    key_edges: If off, each house is cut at a random edge that has a cut.
    splice: If off, mixed scenes get original episodes that avoid the join.
    seed: Chooses the pairs and the episodes.
  """

  num_scenes: Count = 116
  num_instructions: Count = 7022
  key_edges: bool = True
  splice: bool = True
  seed: Natural = 0


class Crossing(NamedTuple):
  """An episode whose instruction can be cut at one edge of its path."""

  episode: Episode
  edge_index: int


def splice(head: Crossing, tail: Crossing) -> Episode:
  """Follows one episode up to its edge, and the other from the end of its."""
  (first, i), (second, j) = head, tail
  return Episode(
    instr_id=f"{first.instr_id}+{second.instr_id}",
    scan=first.scan,
    path=first.path[: i + 1] + second.path[j + 1 :],
    heading=first.heading,
    instruction=first.instruction[: first.cuts[i]]
    + second.instruction[second.cuts[j] :],
    join=Join(_edge(head), _edge(tail)),
    crossing=i + 1,
  )


def mix(
  scans: Mapping[str, Scan], training: Sequence[Episode], recipe: Recipe
) -> list[Episode]:
  """Returns new episodes in mixed scenes, made from `training` alone."""
  rng = np.random.default_rng(recipe.seed)
  by_scan = collections.defaultdict(list)
  crossings = collections.defaultdict(list)
  for episode in sorted(training, key=lambda e: e.instr_id):
    by_scan[episode.scan].append(episode)
    steps = _undirected_steps(episode)
    for i, cut in enumerate(episode.cuts):
      # A path that uses an edge twice cannot be walked once that edge is gone.
      if cut != NO_CUT and steps.count(steps[i]) == 1:
        crossings[_edge(Crossing(episode, i))].append(Crossing(episode, i))

  edges = []
  for name, episodes in sorted(by_scan.items()):
    if recipe.key_edges:
      edges.append(key_edge(scans[name], {e.path for e in episodes}))
    elif usable := [edge for edge in crossings if edge.scan == name]:
      edges.append(usable[rng.integers(len(usable))])

  possible = [
    join
    for join in _matching_joins(scans, [edge for edge in edges if edge])
    if _Splices(join, crossings)
  ]
  joins = _spread_over_houses(possible, recipe.num_scenes, rng)
  if recipe.splice:
    options = [_Splices(join, crossings) for join in joins]
    return _sample_evenly(options, recipe.num_instructions, rng)
  moved = [_move_into(join, by_scan) for join in joins]
  return _sample_evenly(moved, recipe.num_instructions, rng)


class _Splices:
  """Every splice across one join, made on demand: there may be millions."""

  def __init__(self, join: Join, crossings: Mapping[Edge, Sequence[Crossing]]):
    self._ways = [
      (crossings.get(way.first, ()), crossings.get(way.second, ()))
      for way in _ways_across(join)
    ]

  def __len__(self) -> int:
    return sum(len(heads) * len(tails) for heads, tails in self._ways)

  def __getitem__(self, index: int) -> Episode:
    for heads, tails in self._ways:
      if index < len(heads) * len(tails):
        return splice(heads[index // len(tails)], tails[index % len(tails)])
      index -= len(heads) * len(tails)
    raise IndexError(index)


def _edge(crossing: Crossing) -> Edge:
  episode, i = crossing
  return Edge(episode.scan, *episode.path[i : i + 2])


def _undirected_steps(episode: Episode) -> list[set[str]]:
  return [set(pair) for pair in itertools.pairwise(episode.path)]


def _ways_across(join: Join) -> list[Join]:
  """Returns the same scene as seen from each end of its two new edges."""
  back = Join(join.first.reversed(), join.second.reversed())
  return [join, Join(*reversed(join)), back, Join(*reversed(back))]


def _matching_joins(
  scans: Mapping[str, Scan], edges: Sequence[Edge]
) -> list[Join]:
  """Pairs stairs up with stairs up, and level ground with level ground.

  Otherwise "go upstairs" would be spliced to a walk through a level door.
  """

  def slope(edge: Edge) -> int:
    scan = scans[edge.scan]
    ends = np.array([scan.index[edge.source], scan.index[edge.target]])
    _, elevation = geometry.direction(scan.offsets(*ends))
    return int(np.sign(elevation)) if abs(elevation) > _STAIRS else 0

  slopes = {way: slope(way) for e in edges for way in (e, e.reversed())}
  return [
    Join(first, way)
    for first, second in itertools.combinations(edges, 2)
    for way in (second, second.reversed())
    if slopes[first] == slopes[way]
  ]


def _spread_over_houses(
  joins: Sequence[Join], count: int, rng: np.random.Generator
) -> list[Join]:
  """Picks joins at random, in rounds that each use a house at most once."""
  waiting = [joins[i] for i in rng.permutation(len(joins))]
  chosen: list[Join] = []
  while waiting and len(chosen) < count:
    paired: set[str] = set()
    passed_over = []
    for join in waiting:
      houses = {edge.scan for edge in join}
      if paired.isdisjoint(houses):
        chosen.append(join)
        paired |= houses
      else:
        passed_over.append(join)
    waiting = passed_over
  return chosen[:count]


def _sample_evenly(
  groups: Sequence[_Splices | list[Episode]],
  count: int,
  rng: np.random.Generator,
) -> list[Episode]:
  """Draws without replacement from each group in turn, up to `count`."""
  shuffled = [
    map(g.__getitem__, rng.permutation(len(g))[:count]) for g in groups
  ]
  in_turn = itertools.chain.from_iterable(itertools.zip_longest(*shuffled))
  return list(itertools.islice(filter(None, in_turn), count))


def _move_into(
  join: Join, by_scan: Mapping[str, Sequence[Episode]]
) -> list[Episode]:
  """Returns both houses' episodes that can still be walked after the join."""
  return [
    dataclasses.replace(
      episode,
      instr_id=f"{episode.instr_id}+{':'.join(other)}",
      cuts=(),
      join=Join(own, other),
    )
    for own, other in (join, join[::-1])
    for episode in by_scan[own.scan]
    if {own.source, own.target} not in _undirected_steps(episode)
  ]
