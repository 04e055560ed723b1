"""Words a route as an instruction, in chunks aligned to the path."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from rem_jax.data.houses import chance, phrases
from rem_jax.data.houses.house import Passage
from rem_jax.data.houses.steps import Bend, Step

_WORD_COUNTS = range(15, 36)
# Bounded, since some routes have few wordings of a suitable length.
_MAX_DRAFTS = 6


@dataclasses.dataclass(frozen=True)
class _Style:
  """How often each way of wording is chosen, where it is possible.

  Some chunks give only the turn and some only the landmark, so an agent needs
  both its sense of direction and its eyes.
  """

  turn_only: float
  landmark_only: float
  own_verb: float
  two_edges: float
  stop_with_last_edge: float
  conjunction: float


_LEISURELY = _Style(
  turn_only=0.15,
  landmark_only=0.15,
  own_verb=0.3,
  two_edges=0.7,
  stop_with_last_edge=0.6,
  conjunction=0.5,
)
# Long routes are told briskly, or they would run to 50 words.
_BRISK = _Style(
  turn_only=0.45,
  landmark_only=0.25,
  own_verb=0.1,
  two_edges=0.7,
  stop_with_last_edge=0.9,
  conjunction=0.15,
)
_MIN_BRISK_STEPS = 5


@dataclasses.dataclass(frozen=True)
class Chunk:
  """The turn at path position `first` and the walk to `last`, both from 1."""

  words: list[str]
  first: int
  last: int


@dataclasses.dataclass(frozen=True)
class Instruction:
  """Text, and the same words in lower case without punctuation, in chunks."""

  text: str
  chunks: list[Chunk]


def describe(rng: np.random.Generator, steps: Sequence[Step]) -> Instruction:
  """Returns one of the many instructions that lead along `steps`."""
  style = _BRISK if len(steps) >= _MIN_BRISK_STEPS else _LEISURELY
  for _ in range(_MAX_DRAFTS):
    draft = _join(rng, style, list(_draw_chunks(rng, style, steps)))
    if sum(len(chunk.words) for chunk in draft.chunks) in _WORD_COUNTS:
      break
  return draft


def _draw_chunks(
  rng: np.random.Generator, style: _Style, steps: Sequence[Step]
) -> Iterator[Chunk]:
  """Yields chunks that tile the path; the last says where to stop."""
  position, goal = 1, len(steps) + 1
  while position < goal:
    step, *later = steps[position - 1 :]
    if (
      not later
      and step.passage is Passage.OPEN_FLOOR
      and rng.random() < style.stop_with_last_edge
    ):
      text = f"{_say_turn(rng, step)} and {_say_stop(rng, step)}"
      yield Chunk(text.split(), position, goal)
      return
    if later and _in_line(step, later[0]) and rng.random() < style.two_edges:
      text, edges = _say_two_steps(rng, step, later[0]), 2
    else:
      text, edges = _say_step(rng, style, step), 1
    yield Chunk(text.split(), position, position + edges)
    position += edges
  yield Chunk(_say_stop(rng, steps[-1]).split(), goal, goal)


def _in_line(first: Step, second: Step) -> bool:
  # Doors and stairs get a chunk to themselves, since mixing cuts there.
  return (
    first.passage is second.passage is Passage.OPEN_FLOOR
    and second.turn.bend is Bend.STRAIGHT
  )


def _say_step(rng: np.random.Generator, style: _Style, step: Step) -> str:
  if (
    step.turn_suffices
    and step.passage is Passage.OPEN_FLOOR
    and rng.random() < style.turn_only
  ):
    return _say_turn(rng, step)
  omit_turn = step.landmark_suffices and rng.random() < style.landmark_only
  # "Turn around to the sofa" would not say to walk there.
  if step.turn.bend is Bend.AROUND or rng.random() < style.own_verb:
    action = _fill(rng, phrases.ACTIONS[step.passage], step)
    return action if omit_turn else f"{_say_turn(rng, step)} and {action}"
  verb = chance.pick(rng, phrases.MOVES) if omit_turn else _say_turn(rng, step)
  return f"{verb} {_fill(rng, phrases.WAYS[step.passage], step)}"


def _say_two_steps(rng: np.random.Generator, first: Step, second: Step) -> str:
  verb = _say_turn(rng, first)
  if first.turn.bend is not Bend.STRAIGHT:
    verb += f" and {chance.pick(rng, phrases.MOVES)}"
  passed = _name(rng, first.to_object)
  return f"{verb} {_fill(rng, phrases.LONG_WAYS, second, passed=passed)}"


def _say_turn(rng: np.random.Generator, step: Step) -> str:
  template = chance.pick(rng, phrases.TURNS[step.turn.bend])
  return template.format(side=step.turn.side)


def _say_stop(rng: np.random.Generator, last_step: Step) -> str:
  place = _fill(rng, phrases.STOP_PLACES, last_step)
  return f"{chance.pick(rng, phrases.STOPS)} {place}"


def _fill(
  rng: np.random.Generator, templates: Sequence[str], step: Step, **names: str
) -> str:
  """Picks a template and puts the step's landmarks into it."""
  return chance.pick(rng, templates).format(
    object=_name(rng, step.to_object),
    room=_name(rng, step.to_room),
    from_room=_name(rng, step.from_room),
    **names,
  )


def _name(rng: np.random.Generator, concept: str) -> str:
  synonyms = phrases.SYNONYMS.get(concept)
  return chance.pick(rng, synonyms) if synonyms else concept


def _join(
  rng: np.random.Generator, style: _Style, chunks: list[Chunk]
) -> Instruction:
  """Punctuates. As in FGR2R, "and" and "then" go with the chunk they open."""
  text = " ".join(chunks[0].words).capitalize()
  joined = chunks[:1]
  for chunk in chunks[1:]:
    if rng.random() < style.conjunction:
      punctuation, opening = chance.pick(rng, phrases.CONJUNCTIONS)
    else:
      punctuation, opening = chance.pick(rng, ".,"), ""
    words = opening.split() + chunk.words
    clause = " ".join(words)
    if punctuation == ".":
      clause = clause.capitalize()
    text += f"{punctuation} {clause}"
    joined.append(Chunk(words, chunk.first, chunk.last))
  return Instruction(f"{text}.", joined)
