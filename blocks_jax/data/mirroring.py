"""Mirrors a board, and swaps the sentence's direction words to match."""

import dataclasses
import re
from collections.abc import Callable, Iterator

import numpy as np

from blocks_jax.data import board
from blocks_jax.data.examples import Example

# The patterns read a sentence as its tokens with a space between each.
_COMPASS = r"(?:north|south)?(?:east|west)?(?:ern|erly)?(?:wards?)?(?:most)?"
_PILE = (
  r"(?:(?!and |to |screen|board|table|grid)[\w-]+ ){0,4}?(?:tower|stack|pile)"
)
_ORDINAL = r"(?:first|second|third|fourth|fifth|sixth|last|\d+ (?:st|nd|rd|th))"
# Such as "second from the left"; a bare ordinal counts from the left or top.
_ORIENTED = (
  r"(?:- )?(?:\S+ ){0,2}?(?:from|to the|\w*most|\w+est|open|empty|available|"
  r"space|story|level)"
)
_UNSWAPPABLE = r"[a-h] [1-8]|o ' clock|\w*clockwise"


def _pairs(listed: str) -> dict[str, str]:
  """Reads "a=b" as a swap and "a>b" as a change one way."""
  swaps = {}
  for entry in listed.split(", "):
    old, new = re.split("[=>]", entry)
    swaps[old] = new
    if "=" in entry:
      swaps[new] = old
  return swaps


def _swapper(
  swaps: dict[str, str], poles: tuple[str, str], kept: str
) -> Callable[[str], str]:
  phrases = "|".join(sorted(swaps, key=len, reverse=True))
  pattern = re.compile(rf"\b(?:(?P<kept>{kept})|{phrases}|{_COMPASS})\b")

  def swap(match: re.Match[str]) -> str:
    old = match.group()
    if match["kept"]:
      return old
    this, that = poles if poles[0] in old else poles[::-1]
    return swaps.get(old) or old.replace(this, that)

  return lambda sentence: pattern.sub(swap, sentence)


_SIDES = (
  "left=right, leftmost=rightmost, lefthand=righthand, leftward=rightward, "
  "leftwards=rightwards"
)
_swap_sides = _swapper(
  _pairs(_SIDES),
  ("east", "west"),
  # "Right below" means "directly below", unless it follows "to the".
  r"(?<!the )(?<!its )(?<!far )(?<!top )(?<!per )(?<!wer )(?<!tom )right "
  r"(?=above|below|behind|under|beneath|next|beside|between|in front|"
  r"in between|on top|against|up against|angle)|(?:is|was|are) left(?! of)",
)
_ENDS = (
  "top=bottom, tops=bottoms, topmost=bottommost, uppermost=lowermost, "
  "upper=lower, higher>lower, lower than>higher than, highest=lowest, "
  "above=below, under>above, underneath>above, beneath>above, up=down, "
  "upward=downward, upwards=downwards, in front of=behind, front=back, "
  "forward=backward, forwards=backwards, rear>front"
)
_IDIOMS = (
  r"(?:pick|picks|line|lines|lined|lining|match|matches) (?:it )?up|"
  r"(?:set|put|place|lay) (?:it )?down|up against|(?:it|then|and|moves) back|"
  r"top faces?"
)
_swap_ends_of_named = _swapper(
  _pairs(f"{_ENDS}, on top of>below, atop>below"), ("north", "south"), _IDIOMS
)
_swap_ends_of_blank = _swapper(
  _pairs(_ENDS),
  ("north", "south"),
  # These speak of stacking.
  rf"{_IDIOMS}|on (?:the )?top of(?! the (?:board|table|screen|grid))|on top|"
  rf"top (?:(?:most )?(?:block|box|cube|piece|brick|one) )?"
  rf"(?:of|off|off of|from)(?= {_PILE})",
)
_FIXED_SIDES = re.compile(
  rf"\b(?:{_UNSWAPPABLE}|{_ORDINAL} (?!{_ORIENTED}\b|rows?\b)\S+)\b"
)
_FIXED_ENDS = re.compile(
  rf"\b(?:{_UNSWAPPABLE}|{_ORDINAL} (?!{_ORIENTED}\b|col|"
  r"\w+ (?:in|of) the (?:top|bottom) row)\S+|"
  r"(?:to|from|est) you|falls|drops)\b"
)


def mirror_images(example: Example) -> Iterator[Example]:
  """Yields up to three, leaving out those whose words cannot be swapped."""
  sentence = " ".join(example.tokens)
  blank = example.decoration == "blank"
  swap_ends = _swap_ends_of_blank if blank else _swap_ends_of_named
  sides, ends = (
    not fixed.search(sentence) for fixed in (_FIXED_SIDES, _FIXED_ENDS)
  )
  if sides:
    yield _flipped(example, _swap_sides(sentence), -1, 1)
  if ends:
    yield _flipped(example, swap_ends(sentence), 1, -1)
  if sides and ends:
    yield _flipped(example, swap_ends(_swap_sides(sentence)), -1, -1)


def words() -> set[str]:
  """Returns the words that mirroring may bring in, but for compass points."""
  return set(re.findall(r"\w+", f"{_SIDES} {_ENDS}"))


def _flipped(example: Example, instruction: str, x: int, z: int) -> Example:
  signs = np.array([x, 1, z], np.float32)
  present = board.present(example.blocks)[:, None]
  return dataclasses.replace(
    example,
    instruction=instruction,
    blocks=np.where(present, example.blocks * signs, example.blocks),
    target=example.target * signs,
  )
