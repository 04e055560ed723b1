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

_SIZES = {"train": 24_000, "dev": 500, "test": 500}
_TRIES_PER_SCENE = 5
_FRAMES = (
  *["{move|move|move|put|place|slide} BLOCK PLACE"] * 6,
  *["{take|take|pick up|find} BLOCK {and|and|.|,} {move|put|place|set} it PLACE"] * 4,
  "BLOCK {moves|moves|goes|should go|should be} PLACE",
  "BLOCK {moves|moves|goes|should go|should be} PLACE",
)


def generate(decorations: Sequence[str], size: int, stream: str) -> list[Example]:
  """Returns examples that depend only on the arguments."""
  return list(islice(_examples(decorations, stream), size))


def corpus() -> Corpus:
  """Returns a corpus of every decoration, which needs no download."""
  decorations = ("blank", *board.DECORATIONS)
  splits = {s: generate(decorations, size, s) for s, size in _SIZES.items()}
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
      frame = rng.choice(_FRAMES) + "{.|.|.|}"
      if place.level and rng.random() < 0.1:
        frame = "stack BLOCK PLACE."
      pattern = frame.replace("BLOCK", phrase).replace("PLACE", place.phrase)
      name = f"{stream}-{next(numbers)}"
      yield Example(
        id=name,
        move=name,
        instruction=wording.choose(rng, pattern),
        decoration=scene.decoration,
        blocks=scene.blocks,
        source=moved.blocks[-1],
        target=scene.place(place.point, place.level),
      )
