"""What Dan, Han and Roth (2021) report, and their diagnostic subset."""

from collections.abc import Sequence

import numpy as np

from blocks_jax.data.examples import Example
from blocks_jax.studies.plan import Arm

_U, _L = "unlabeled_bisk", "labeled_bisk"

# Mean block distances of source and target.
TABLE_2 = {
  Arm(_U): (3.47, 3.70),
  Arm(_U, "+Aux"): (3.21, 3.44),
  Arm(_U, "+Aux+Aug"): (3.11, 3.37),
  Arm(_U, "+ByMove"): (3.47, 3.70),  # If its baseline was batched so.
  Arm(_L): (0.19, 1.05),
  Arm(_L, "+Aux"): (0.18, 0.99),
  Arm(_L, "+Aux+Aug"): (0.17, 0.97),
}
TABLE_3 = {
  Arm(_U): (3.12, 3.59),
  Arm(_U, "+Q"): (2.80, 3.48),
  Arm(_U, "+Q+Aug"): (2.76, 3.35),
}
SOURCE_ON_TA = {Arm(_U): 3.10, Arm(_U, "+Q"): 2.89}
# Relative gains in T's source accuracy from augmentation, in percent.
FIGURE_3_GAIN, FIGURE_3_SUBSET_GAIN = 8.65, 5.73

_KEYWORDS = (
  *("top left", "upper left", "northwest", "back left"),
  *("top right", "upper right", "northeast"),
  *("bottom left", "lower left", "southwest", "front left"),
  *("bottom right", "lower right", "southeast"),
)


def in_diagnostic_subset(examples: Sequence[Example]) -> np.ndarray:
  lowered = (example.instruction.lower() for example in examples)
  return np.array([any(k in text for k in _KEYWORDS) for text in lowered])
