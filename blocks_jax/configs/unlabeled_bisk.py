"""Backbone B on blank blocks: the paper's baseline.

  python -m blocks_jax.main --config=unlabeled_bisk --workdir=DIR

About a minute on two CPU cores, to test distances near 3.1 and 3.5.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_unlabeled", "bisk")
