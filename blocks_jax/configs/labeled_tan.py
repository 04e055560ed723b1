"""Backbone T on blocks with logos or digits, with the expectation loss.

  python -m blocks_jax.main --config=labeled_tan --workdir=DIR

6 minutes on one CPU core, to test distances near 0.1 and 1.0.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_labeled", "tan")
