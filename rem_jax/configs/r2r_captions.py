"""A laptop-sized IL+RL agent on real R2R, seeing captions of the views.

  python -m rem_jax.main --config=r2r_captions --workdir=runs/r2r_captions

About 10 minutes on two CPU cores, to about 51% success on val_unseen.
"""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  config = settings.defaults()
  config.num_steps = 10_000
  config.scored_checkpoint = "last"
  config.mixup.mode = "off"  # At this size it does not help (docs/study.md).
  config.features.path = "captions"
  config.agent.update(
    word_width=64,
    hidden_width=128,
    action_width=32,
    angle_copies=8,
    dropout=0.3,
    feature_dropout=0.3,
  )
  # A short horizon credits each move with its own progress, and learns faster.
  config.objective.update(step_cap=15, discount=0.6)
  config.optimizer.update(
    name="adam",
    learning_rate=2e-3,
    weight_decay=0.3,
    warmup_steps=100,
    decay_share=0.6,
  )
  return config
