"""Backbone T on blocks with logos or digits, with the expectation loss.

  python -m blocks_jax.main --config=labeled_tan --workdir=DIR

LT
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_labeled", "tan")
