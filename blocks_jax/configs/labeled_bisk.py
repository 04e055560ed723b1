"""Backbone B on blocks with logos or digits: the paper's baseline.

  python -m blocks_jax.main --config=labeled_bisk --workdir=DIR

3.5 minutes on one CPU core, to test distances near 0.2 and 1.0.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_labeled", "bisk")
