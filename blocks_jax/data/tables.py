"""Requests and examples as rows of arrays."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from blocks_jax.data import board, names, text
from blocks_jax.data.examples import Example, Request


class Rows(NamedTuple):
  """NumPy or JAX arrays with the same leading axes, here called B."""

  tokens: Any  # int32[B, T], padded with PAD.
  mentions: Any  # int8[B, T]: the block that a token names, or NO_BLOCK.
  blocks: Any  # float32[B, N, 3], padded with ABSENT.
  named: Any  # bool[B]: whether the blocks bear logos or digits.
  source: Any  # int32[B]; zero for a request.
  target: Any  # float32[B, 3]; zero for a request.

  @property
  def lengths(self) -> Any:
    return (self.tokens != text.PAD).sum(-1)

  def take(self, index: Any) -> "Rows":
    return Rows(*(column[index] for column in self))

  def cut(self, width: int) -> "Rows":
    """Drops the token positions from `width` on."""
    return self._replace(
      tokens=self.tokens[..., :width], mentions=self.mentions[..., :width]
    )

  def widened(self, width: int) -> "Rows":
    """Cuts or pads host arrays to exactly `width` token positions."""
    cut = self.cut(width)
    padding = (0, 0), (0, width - cut.tokens.shape[1])
    return cut._replace(
      tokens=np.pad(cut.tokens, padding, constant_values=text.PAD),
      mentions=np.pad(cut.mentions, padding, constant_values=names.NO_BLOCK),
    )


@dataclasses.dataclass(frozen=True)
class Encoder:
  """Reads sentences as one model does."""

  vocabulary: text.Vocabulary
  links_names: bool  # Corrects typos, and hands names over as `mentions`.

  def words(self, request: Request) -> tuple[list[str], list[int]]:
    if not self.links_names:
      return request.tokens, []
    tokens, mentions = names.anonymous(request.tokens, request.decoration)
    return list(map(self.vocabulary.corrected, tokens)), mentions

  def rows(
    self, requests: Sequence[Request], width: int = 0, slots: int = 0
  ) -> Rows:
    """Pads to the longest sentence and fullest board, or to what is given."""
    count = len(requests)
    width = max(width, *(len(request.tokens) for request in requests))
    slots = max(slots, *(len(request.blocks) for request in requests))
    rows = Rows(
      tokens=np.full((count, width), text.PAD, np.int32),
      mentions=np.full((count, width), names.NO_BLOCK, np.int8),
      blocks=np.full((count, slots, 3), board.ABSENT, np.float32),
      named=np.array([request.decoration != "blank" for request in requests]),
      source=np.zeros(count, np.int32),
      target=np.zeros((count, 3), np.float32),
    )
    ids = self.vocabulary.ids
    for i, request in enumerate(requests):
      words, mentions = self.words(request)
      rows.tokens[i, : len(words)] = [ids.get(w, text.UNK) for w in words]
      rows.mentions[i, : len(mentions)] = mentions
      rows.blocks[i, : len(request.blocks)] = request.blocks
      if isinstance(request, Example):
        rows.source[i], rows.target[i] = request.source, request.target
    return rows
