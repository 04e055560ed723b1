"""An ensemble of four relational models for blocks with logos or digits.

  python -m blocks_jax.main --config=labeled_best --workdir=DIR

5 minutes on two CPU cores, to test distances of 0.05 and 0.23.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _best


def get_config() -> ConfigDict:
  config = _best.relational("blocks_labeled")
  config.num_steps, config.members = 4_000, 4
  config.augmentation.update(
    mirror=True, composed=80_000, composed_ratio=0.5, word_dropout=0.05
  )
  return config
