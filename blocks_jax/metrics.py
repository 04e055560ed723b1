"""Scores answers in block lengths."""

import numpy as np

from blocks_jax.data import board
from blocks_jax.data.tables import Rows
from blocks_jax.models.interface import Answers


def per_example(answers: Answers, rows: Rows) -> dict[str, np.ndarray]:
  """Returns each metric for each answer; these may have more leading axes."""
  source = rows.blocks[np.arange(len(rows.source)), rows.source]
  return {
    "source_distance": board.distance(answers.source_place, source),
    "target_distance": board.distance(answers.target, rows.target),
    "source_accuracy": answers.source == rows.source,
  }


def means(answers: Answers, rows: Rows) -> dict[str, float]:
  return {
    name: float(values.mean(dtype=np.float64))
    for name, values in per_example(answers, rows).items()
  }
