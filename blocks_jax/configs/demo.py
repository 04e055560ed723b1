"""A small relational model on generated sentences. Needs no data.

  python -m blocks_jax.main --config=demo --workdir=runs/blocks

A minute on two CPU cores, to about 0.6 block lengths for source and target.
"""

from ml_collections import ConfigDict

from blocks_jax.configs import _best


def get_config() -> ConfigDict:
  config = _best.relational("generated")
  config.num_steps = 2_000
  config.log_every, config.checkpoint_every = 100, 500
  config.batch_size = 32
  config.relational.update(
    word_width=32, hidden_width=32, block_width=32, target_layers=1, dropout=0.0
  )
  config.optimizer.learning_rate = 8e-3
  return config
