"""HEADER"""

from ml_collections import ConfigDict

from blocks_jax.configs import _paper


def get_config() -> ConfigDict:
  return _paper.baseline("blocks_labeled", "bisk")
