"""HEADER"""

from ml_collections import ConfigDict

from blocks_jax.configs import _best


def get_config() -> ConfigDict:
  config = _best.relational("blocks_labeled")
  config.num_steps = 4_000
  config.augmentation.update(
    mirror=True, composed=60_000, word_dropout=0.05, jitter=0.0
  )
  return config
