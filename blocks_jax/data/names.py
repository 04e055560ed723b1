"""The logos and digits on labeled blocks, and finding them in a sentence."""

import difflib
import functools
from collections.abc import Sequence

LOGOS = (
  *("adidas", "bmw", "burger king", "coca cola", "esso", "heineken", "hp"),
  *("mcdonalds", "mercedes benz", "nvidia", "pepsi", "shell", "sri"),
  *("starbucks", "stella artois", "target", "texaco", "toyota", "twitter"),
  "ups",
)
NUMBERS = (
  *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"),
  *("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen"),
  *("seventeen", "eighteen", "nineteen", "twenty"),
)
NO_BLOCK = -1
NAME = "<name>"

_NICKNAMES = {
  "burgerking": 2,
  "bk": 2,
  "coke": 3,
  "cocacola": 3,
  "hewlett": 6,
  "mcdonald": 7,
  "mc": 7,
  "starbuck": 13,
}
_BLOCK_OF = {
  "blank": {},
  "logo": {word: i for i, logo in enumerate(LOGOS) for word in logo.split()}
  | _NICKNAMES,
  "digit": {
    word: i for i, name in enumerate(NUMBERS) for word in (name, str(i + 1))
  },
}
# These numbers also count spaces, so they keep a meaning of their own.
_COUNTS = frozenset([*NUMBERS[:5], *"12345"])
_NOT_TYPOS = ("shall", "tangent")


def written(block: int, decoration: str) -> str:
  return LOGOS[block] if decoration == "logo" else str(block + 1)


def anonymous(
  tokens: Sequence[str], decoration: str
) -> tuple[list[str], list[int]]:
  """Replaces each name with `NAME`. Also returns the block each token names."""
  masked, blocks = [], [NO_BLOCK]
  for token in tokens:
    block = _block_named(token, decoration)
    if decoration == "logo" and NO_BLOCK != block == blocks[-1]:
      continue  # The second word of a name.
    masked.append(token if block == NO_BLOCK or token in _COUNTS else NAME)
    blocks.append(block)
  return masked, blocks[1:]


@functools.lru_cache(2**16)
def _block_named(word: str, decoration: str) -> int:
  block_of = _BLOCK_OF[decoration]
  if decoration == "logo" and len(word) <= 20 and word not in _NOT_TYPOS:
    alike = [name for name in block_of if name[0] == word[0]]
    # A short word is more easily another word than a typo.
    cutoff = 0.75 if len(word) > 5 else 0.8 if len(word) == 5 else 0.85
    word = [*difflib.get_close_matches(word, alike, 1, cutoff), word][0]
  return block_of.get(word, NO_BLOCK)
