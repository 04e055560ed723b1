"""Our compositional templates: any reference to a block, with any destination.

The phrasings follow the training split's. `VERSION` names what a seed yields.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import count, islice

from blocks_jax.data import board
from blocks_jax.data.composed import destinations, references, wording
from blocks_jax.data.composed.scenes import Scene
from blocks_jax.data.examples import Corpus, Example

VERSION = 1
DEMO_DECORATIONS = ("blank", *board.DECORATIONS)  # Blank ones are harder.

_SIZES = {"train": 24_000, "dev": 500, "test": 500}
_TRIES_PER_SCENE = 5
_MOVE = (
  "{move|move|move|move|put|put|place|place|slide|"
  "{shift|push|drag|bring|carry|set|position|reposition|relocate}}"
)
_TAKE = "{take|take|take|pick up|pick up|find|{grab|lift|select|get|remove}}"
_PUT = "{move|move|put|put|place|place|set|{slide|drop|leave|position}}"
_GOES = (
  "{moves|moves|moves|goes|goes|should {go|be|move|end up|be placed}|"
  "{belongs|needs to go|must be|is moved}}"
)
_FRAMES = {
  f"{_MOVE} BLOCK PLACE": 38,
  f"{_TAKE} BLOCK {{and|and|.|,}} {_PUT} it PLACE": 28,
  f"BLOCK {_GOES} PLACE": 18,
  f"{{please|now|next ,|can you|you should}} {_MOVE} BLOCK PLACE": 4,
  "{i want|i need|i would like} BLOCK {|placed|moved|to be|to go} PLACE": 2,
  f"{_MOVE} BLOCK so {{|that}} it {{is|sits|ends up}} PLACE": 3,
  f"PLACE {{,|,|}} {_PUT} BLOCK": 5,
  "PLACE {goes BLOCK|is where BLOCK {goes|belongs|should be}}": 2,
}


def generate(
  decorations: Sequence[str], size: int, stream: str
) -> list[Example]:
  """Returns examples that depend only on the arguments."""
  return list(islice(_examples(decorations, stream), size))


def corpus() -> Corpus:
  """Returns a corpus of every decoration, which needs no download."""

  splits = {
    s: generate(DEMO_DECORATIONS, size, s) for s, size in _SIZES.items()
  }
  return Corpus(splits, f"composed-{VERSION}")


def _examples(decorations: Sequence[str], stream: str) -> Iterator[Example]:
  rng, numbers = random.Random(stream), count()
  while True:
    scene = Scene(rng, rng.choice(decorations))
    if len(scene.piles) < 3:
      continue
    for _ in range(_TRIES_PER_SCENE):
      phrase, moved = references.any_block(rng, scene)
      # Most of the corpus's moves take a block that touches no other.
      if moved not in scene.lone and rng.random() < 0.5:
        continue
      place = destinations.any_place(destinations.Situation(rng, scene, moved))
      if not place:
        continue
      (frame,) = rng.choices(list(_FRAMES), list(_FRAMES.values()))
      if place.level and rng.random() < 0.1:
        frame = "{stack|stack|add} BLOCK PLACE"
      pattern = frame.replace("BLOCK", phrase).replace("PLACE", place.phrase)
      name = f"{stream}-{next(numbers)}"
      yield Example(
        id=name,
        move=name,
        instruction=wording.choose(rng, pattern + "{.|.|.|}"),
        decoration=scene.decoration,
        blocks=scene.blocks,
        source=moved.blocks[-1],
        target=scene.place(place.point, place.level),
      )
