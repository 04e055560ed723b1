"""A small EnvDrop+REM run on generated houses. Needs no data.

  python -m rem_jax.main --config=demo_envdrop --workdir=runs/demo_envdrop

Up to four minutes on two CPU cores, to about 98% success on unseen houses.
"""

from ml_collections import ConfigDict

from rem_jax import settings
from rem_jax.configs import demo


def get_config() -> ConfigDict:
  config = settings.defaults("envdrop")
  config.update(demo.get_config(), method="envdrop")
  config.num_steps = config.checkpoint_every = 500
  config.speaker.update(
    word_width=32,
    hidden_width=96,
    angle_copies=8,
    dropout=0.1,
    feature_dropout=0.1,
  )
  config.speaker_optimizer.update(config.optimizer, learning_rate=3e-3)
  # The speaker is fluent long before it says what a path shows.
  config.back_translation.update(
    speaker_steps_ratio=8.0,
    follower_steps_ratio=1.0,
    start_from="last",
    feature_dropout=0.1,
  )
  return config
