"""Backbone T on blank blocks, with the expectation loss.

  python -m blocks_jax.main --config=unlabeled_tan --workdir=DIR

A minute on one CPU core, to test distances near 2.2 and 3.4.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_unlabeled", "tan")
