"""Backbone B on blocks with logos or digits: the paper's baseline.

  python -m blocks_jax.main --config=labeled_bisk --workdir=DIR

About 2 minutes on two CPU cores, to test distances near 0.2 and 1.0.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_labeled", "bisk")
