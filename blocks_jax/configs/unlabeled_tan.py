"""Backbone T on blank blocks, with the expectation loss.

  python -m blocks_jax.main --config=unlabeled_tan --workdir=DIR

UT
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_unlabeled", "tan")
