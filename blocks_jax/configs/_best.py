"""What the configs of the relational backbone have in common."""

from ml_collections import ConfigDict

from blocks_jax import settings


def relational(dataset: str) -> ConfigDict:
  config = settings.defaults()
  config.dataset, config.backbone, config.subtasks = (
    dataset,
    "relational",
    "joint",
  )
  config.batch_size = 64
  config.log_every, config.checkpoint_every = 200, 1_000
  config.selection.every = 0
  config.optimizer.update(
    learning_rate=5e-3,
    weight_decay=0.05,
    warmup_steps=100,
    decay_share=0.6,
    clip_norm=2.0,
  )
  return config
