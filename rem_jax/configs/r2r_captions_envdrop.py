"""Laptop-sized back-translation on real R2R, starting from `r2r_captions`.

  python -m rem_jax.main --config=r2r_captions_envdrop --workdir=runs/envdrop

About 36 minutes on two CPU cores. With --config.mixup.mode=paper it reached 49%
success on val_unseen, no better than the agent that it started from.
"""

from ml_collections import ConfigDict

from rem_jax import settings
from rem_jax.configs import r2r_captions


def get_config() -> ConfigDict:
  config = settings.defaults("envdrop")
  config.update(r2r_captions.get_config(), method="envdrop")
  config.num_steps = 5_000
  config.speaker.update(
    word_width=64,
    hidden_width=128,
    angle_copies=8,
    dropout=0.3,
    feature_dropout=0.3,
  )
  config.speaker_optimizer.update(config.optimizer)
  config.back_translation.update(
    speaker_steps_ratio=1.0, follower_steps_ratio=2.0, start_from="last"
  )
  return config
