"""A sentence about a board, with or without its answer, and their limits."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blocks_jax.data import board, text
from rem_jax.runtime.errors import InputError

MAX_TOKENS = 256
SPLITS = ("train", "dev", "test")


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Request:
  instruction: str
  decoration: str
  blocks: np.ndarray  # float32[N, 3]. A block's index gives its logo or digit.

  @functools.cached_property
  def tokens(self) -> list[str]:
    return text.tokenize(self.instruction)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Example(Request):
  id: str
  move: str  # Shared by the sentences that describe one move.
  source: int
  target: np.ndarray  # float32[3]


class Corpus(NamedTuple):
  splits: dict[str, list[Example]]
  digest: str


def checked_blocks(places: Sequence[Sequence[float]], where: str) -> np.ndarray:
  """Returns a board's array, or raises an error that begins with `where`."""
  if len(places) > board.MAX_BLOCKS:
    raise InputError(
      f"{where}: {len(places)} blocks, but the limit is {board.MAX_BLOCKS}"
    )
  limit, tallest = board.MAX_COORDINATE, board.MAX_BLOCKS * board.SPACE
  for index, (x, y, z) in enumerate(places):
    # A comparison with NaN is false.
    on_board = abs(x) <= limit and abs(z) <= limit and 0 <= y <= tallest
    if not on_board and not x == y == z == board.ABSENT:
      cause = (
        f"is off the board: x and z must lie within ±{limit}, and the height y "
        f"between 0 and {tallest:.1f}"
        if np.isfinite([x, y, z]).all()
        else "has a non-finite coordinate"
      )
      raise InputError(f"{where}: block {index} at {[x, y, z]} {cause}")
  blocks = np.array(places, np.float32).reshape(-1, 3)
  if not board.present(blocks).any():
    raise InputError(f"{where}: the board has no blocks")
  return blocks


def check_instruction(request: Request, where: str) -> None:
  if not any(token.isalnum() for token in request.tokens):
    raise InputError(f"{where}: the instruction is empty; it has no words")
  if len(request.tokens) > MAX_TOKENS:
    raise InputError(
      f"{where}: the instruction has {len(request.tokens)} words and marks, "
      f"but the limit is {MAX_TOKENS}"
    )
