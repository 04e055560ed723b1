"""Checks generated answers by reading the sentences, with code of its own."""

import collections
import itertools
import re

import numpy as np
import pytest

from blocks_jax.data import composed, mirroring, templates
from blocks_jax.data.examples import Example
from blocks_jax.data.names import LOGOS

SIDE, SPACE = 0.1524, 0.1667
COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
COUNTS |= {str(n): n for n in COUNTS.values()}


def direction(phrase):
  def says(pattern):
    return bool(re.search(pattern, phrase))

  x = says("right|east") - says("left|(?<!lo)west")
  z = says(r"north|top|up|high|above|behind|back") - says(
    r"south|bottom|low|down|under|beneath|front"
  )
  assert x or z, phrase
  return np.array([x, z])


def check_board(example):
  """No block overlaps another or floats, before the move or after it."""
  after = example.blocks.copy()
  after[example.source] = example.target
  for blocks in example.blocks, after:
    blocks = blocks[blocks[:, 1] > 0]
    gaps = np.abs(blocks[:, None] - blocks)
    assert (gaps.max(-1) + np.eye(len(blocks)) > SIDE - 1e-4).all()
    edge, floor = (0.8, SIDE / 2) if example.decoration == "blank" else (1, 0.1)
    assert np.abs(blocks[:, ::2]).max() <= edge + 1e-4
    for block in blocks[blocks[:, 1] > floor + 1e-4]:
      assert np.abs(blocks + np.array([0, SIDE, 0]) - block).max(1).min() < 1e-4


def named(name, decoration):
  return LOGOS.index(name) if decoration == "logo" else int(name) - 1


def solve(kind, example):
  places, sentence = example.blocks[:, ::2], example.instruction.lower()
  action, rest = sentence.rstrip(".").split(" the ", 1)
  assert action in ("move", "place", "reposition")
  subject, goal = rest.split(" block ", 1)
  if kind in ("TA", "TR"):
    assert re.fullmatch("to the (center|middle)( of the board)?", goal)
    way = direction(subject)
    assert np.abs(way).sum() == (2 if kind == "TA" else 1)
    gaps = np.hypot(*(places - 0.8 * way).T) if kind == "TA" else -places @ way
    return gaps.argmin(), (0, 0)
  if kind == "Labeled":
    relation, anchor = goal.removesuffix(" block").rsplit(" the ", 1)
    target = places[named(anchor, example.decoration)] + SPACE * direction(
      relation
    )
    return named(subject, example.decoration), target
  assert subject == "center"
  source = np.hypot(*places.T).argmin()
  if kind == "SA":
    return source, 0.7 * direction(goal)
  count, _, way = goal.split(" ", 2)
  return source, places[source] + COUNTS[count] * SPACE * direction(way)


@pytest.mark.parametrize("kind", templates.KINDS)
def test_every_template_has_the_right_answer(kind):
  train, test = (templates.generate(kind, split) for split in ("train", "test"))
  assert (len(train), len(test)) == (2_000, 1_000)
  assert len({example.blocks.tobytes() for example in train + test}) == 3_000
  known = templates.words(labeled=kind == "Labeled")
  for example in train + test:
    source, target = solve(kind, example)
    assert example.source == source, example.instruction
    assert np.abs(example.target[::2] - target).max() < 1e-3, (
      example.instruction
    )
    assert (example.blocks[:, 1] > 0).sum() == 10
    assert known.issuperset(example.tokens)
    check_board(example)


def test_the_templates_use_the_whole_appendix():
  def subjects(kind):
    return {
      re.match(r"\w+ the (.*?) block", example.instruction)[1]
      for example in templates.generate(kind, "test")
    }

  assert len(subjects("TA")) == 4 * 6
  assert len(subjects("TR")) == 6 + 6 + 5 + 5
  assert len(subjects("Labeled")) == 20 + 20


NOUN = "(?:block|box|cube|piece|brick)"
EXTREME = rf"the ((?!center)\w+most|highest|lowest) {NOUN}"
VERB = "(?:move|put|place|slide)"
LOGO = rf"(?:the )?({'|'.join(LOGOS)})(?: (?:block|box|cube|logo))?"
WAY = (
  r"(?:to the )?(?:left|right|(?:north|south)?(?:east|west)?) of|above|below"
)


def with_mirror_images(examples):
  for example in examples:
    yield from (example, *mirroring.mirror_images(example))


def test_composed_sentences_and_their_mirror_images_are_true():
  examples = composed.generate(["blank", "logo"], 6_000, "test")
  checked = collections.Counter()
  for example in examples:
    check_board(example)
  for example in with_mirror_images(examples):
    sentence = " ".join(example.tokens).rstrip(" .")
    places, target = example.blocks[:, ::2], example.target[::2]

    def extreme(word, places=places):
      return places[(places @ direction(word)).argmax()]

    if match := re.match(
      rf"{VERB} {EXTREME} (?:to|above|below|on top)\b", sentence
    ):
      assert (places[example.source] == extreme(match[1])).all(), sentence
      checked["source"] += 1
    if match := re.search(rf"it (?:on top of|onto|atop) {EXTREME}$", sentence):
      assert (target == extreme(match[1])).all(), sentence
      assert example.target[1] > SIDE
      checked["stacked"] += 1
    if match := re.fullmatch(
      rf"{VERB} {LOGO} (?:directly )?({WAY}) {LOGO}", sentence
    ):
      assert example.source == LOGOS.index(match[1]), sentence
      expected = places[LOGOS.index(match[3])] + SPACE * direction(match[2])
      assert np.abs(target - expected).max() < 1e-3, sentence
      checked["beside"] += 1
    if match := re.fullmatch(
      rf"{VERB} {LOGO} (\w+) spaces? (left|right|up|down)", sentence
    ):
      step = COUNTS[match[2]] * SPACE * direction(match[3])
      assert np.abs(places[example.source] + step - target).max() < 1e-3, (
        sentence
      )
      checked["counted"] += 1
  assert len(checked) == 4
  assert min(checked.values()) >= 4


def test_a_stream_always_gives_the_same_examples():
  first, again = (
    composed.generate(["blank", "digit"], n, "a") for n in (20, 30)
  )
  for a, b in zip(first, again, strict=False):
    assert a.instruction == b.instruction
    np.testing.assert_array_equal(a.blocks, b.blocks)


def images(sentence, decoration="blank"):
  example = Example(
    id="",
    move="",
    instruction=sentence,
    decoration=decoration,
    blocks=np.float32([[0.5, 0.1, 0.25], [-1, -1, -1]]),
    source=0,
    target=np.float32([0.5, 0.1, 0.25]),
  )
  found = {}
  for image in mirroring.mirror_images(example):
    assert image.blocks.tolist() == [image.target.tolist(), [-1, -1, -1]]
    found[tuple(np.sign(image.target[::2]))] = image.instruction
  return found


@pytest.mark.parametrize(
  ("sentence", "sides", "ends"),
  [
    (
      "pick up the top left box right below the northeastern one",
      "pick up the top right box right below the northwestern one",
      "pick up the bottom left box right above the southeastern one",
    ),
    (
      "put the top block of the tower on top of the lowest",
      "put the top block of the tower on top of the lowest",
      "put the top block of the tower on top of the highest",
    ),
    (
      "at the top of the screen and stack it to the right above it",
      "at the top of the screen and stack it to the left above it",
      "at the bottom of the screen and stack it to the right below it",
    ),
    (
      "second block from the left in front of it",
      "second block from the right in front of it",
      "second block from the left behind it",
    ),
    ("the left one in the third row", "the right one in the third row", None),
    (
      "the top one in the 2nd column",
      None,
      "the bottom one in the 2 nd column",
    ),
    ("from g2 to d5", None, None),
  ],
)
def test_mirroring_swaps_only_directions(sentence, sides, ends):
  found = images(sentence)
  assert (found.get((-1, 1)), found.get((1, -1))) == (sides, ends)
  assert ((-1, -1) in found) == bool(sides and ends)


def test_on_labeled_boards_on_top_means_north():
  assert images("hp on top of sri", "logo")[1, -1] == "hp below sri"


def test_most_real_sentences_can_be_mirrored(real):
  for splits in real.values():
    some = splits["train"][::5]
    made = itertools.chain.from_iterable(map(mirroring.mirror_images, some))
    assert len(list(made)) > 2.4 * len(some)
