"""Draws a move, seen from above."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from blocks_jax.data import board, names
from blocks_jax.data.examples import Request

_MOVING = "tab:orange"


def draw(request: Request, source: int, target: Sequence[float]) -> Figure:
  """Shows names on labeled blocks, and heights on towers of blank ones."""
  figure = Figure(figsize=(5, 5.8), dpi=120)
  axes = figure.add_axes((0.12, 0.08, 0.83, 0.83 * 5 / 5.8))
  blocks, decoration = request.blocks, request.decoration
  slots = np.flatnonzero(board.present(blocks))
  reach = (
    max(board.extent(decoration), np.abs(blocks[slots, ::2]).max()) + board.SIDE
  )
  axes.locator_params(nbins=5)
  axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xlabel="x", ylabel="z")
  figure.text(
    0.5,
    0.9,
    _caption(request),
    ha="center",
    va="center",
    size=9,
    parse_math=False,
  )

  def square(place: Any, label: str = "", **style: Any) -> None:
    corner = place[0] - board.SIDE / 2, place[2] - board.SIDE / 2
    axes.add_patch(Rectangle(corner, board.SIDE, board.SIDE, **style))
    size = 5 if decoration == "logo" else 9
    axes.text(place[0], place[2], label, ha="center", va="center", size=size)

  for slot in slots[blocks[slots, 1].argsort()]:
    pile = slots[
      np.abs(blocks[slots] - blocks[slot])[:, ::2].max(1) < board.SIDE / 2
    ]
    label = ""
    if decoration != "blank":
      label = names.written(slot, decoration).replace(" ", "\n")
    elif len(pile) > 1 and blocks[slot, 1] == blocks[pile, 1].max():
      label = f"\u00d7{len(pile)}"
    colour = _MOVING if source in pile else "0.85"
    square(blocks[slot], label, facecolor=colour, edgecolor="0.3")
  square(target, fill=False, edgecolor=_MOVING, linestyle="--", linewidth=2)
  arrow = {"arrowstyle": "-|>", "color": _MOVING, "shrinkA": 10, "shrinkB": 10}
  axes.annotate(
    "", (target[0], target[2]), tuple(blocks[source, ::2]), arrowprops=arrow
  )
  return figure


def _caption(request: Request) -> str:
  """Wraps the sentence, leaving out what the font cannot show."""
  font = font_manager.get_font(
    font_manager.findfont(font_manager.FontProperties())
  )
  plain = " ".join(request.instruction.split())
  shown = "".join(c for c in plain if font.get_char_index(ord(c)))
  return textwrap.fill(shown, 72, max_lines=6)
