"""EnvDrop's tokeniser and vocabulary."""

import collections
import pathlib
import re
import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rem_jax.runtime import files

PAD, UNK, EOS = 0, 1, 2
_LEADING = ("<PAD>", "<UNK>", "<EOS>")
_BOS = "<BOS>"
# A run of word characters, or a run of others with its outer spaces trimmed.
_RUN = re.compile(r"\w+|[^\w\s](?:\W*[^\w\s])?")
_PUNCTUATION = frozenset(string.punctuation)


class Token(NamedTuple):
  text: str
  end: int  # Offset just past its last character in the instruction.

  @property
  def is_word(self) -> bool:
    return self.text[0].isalnum()


def tokenize(instruction: str) -> list[Token]:
  """Splits text into lower-case words and punctuation marks."""
  tokens: list[Token] = []
  for match in _RUN.finditer(instruction):
    run = match.group()
    if _PUNCTUATION.issuperset(run) and run.strip("."):
      tokens += map(Token, run, range(match.start() + 1, match.end() + 1))
    else:
      tokens.append(Token(run.lower(), match.end()))
  return tokens


class Vocabulary:
  """Maps instructions to ids. A word's id is its position in `words`."""

  def __init__(self, words: Sequence[str]):
    self.words = tuple(words) if _BOS in words else (*words, _BOS)
    self._ids = {word: i for i, word in enumerate(self.words)}

  def __len__(self) -> int:
    return len(self.words)

  @classmethod
  def count(cls, texts: Iterable[str], min_count: int = 5) -> "Vocabulary":
    """Keeps words seen `min_count` times, by falling count, then spelling."""
    counts = collections.Counter(
      token.text for text in texts for token in tokenize(text)
    )
    # A line break would not survive the one-word-per-line file.
    kept = [w for w, n in counts.items() if n >= min_count and w.isprintable()]
    return cls([*_LEADING, *sorted(kept, key=lambda w: (-counts[w], w))])

  @classmethod
  def read(cls, path: pathlib.Path) -> "Vocabulary":
    return cls(path.read_text(encoding="utf-8-sig").splitlines())

  def write(self, path: pathlib.Path) -> None:
    files.write_bytes(path, "".join(f"{w}\n" for w in self.words).encode())

  def encode(self, instruction: str, max_tokens: int) -> list[int]:
    """Returns BOS, the words and EOS, dropping words past `max_tokens`."""
    tokens = tokenize(instruction)[: max_tokens - 2]
    ids = [self._ids.get(token.text, UNK) for token in tokens]
    return [self._ids[_BOS], *ids, EOS]
