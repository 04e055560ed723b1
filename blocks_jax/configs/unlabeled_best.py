"""An ensemble of six relational models for blank blocks.

  python -m blocks_jax.main --config=unlabeled_best --workdir=DIR

8 minutes on two CPU cores, to test distances of 1.41 and 2.01.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _best


def get_config() -> ConfigDict:
  config = _best.relational("blocks_unlabeled")
  config.num_steps, config.members = 6_000, 6
  config.augmentation.update(
    mirror=True,
    composed=200_000,
    composed_ratio=6.0,
    word_dropout=0.05,
    jitter=0.2,
  )
  return config
