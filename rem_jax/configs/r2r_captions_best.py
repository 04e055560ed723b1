"""Our strongest laptop agent on real R2R, seeing captions of the views.

  python -m rem_jax.main --config=r2r_captions_best --workdir=runs/best

TBD
"""

from ml_collections import ConfigDict

from rem_jax import settings
from rem_jax.configs import r2r_captions


def get_config() -> ConfigDict:
  config = settings.defaults("matcher")
  config.update(r2r_captions.get_config(), method="matcher")
  config.num_steps = 3_000
  config.mirror = True
  config.mixup.mode = "off"
  # With less, a greedy agent often circles, since a wrong stop is punished.
  config.objective.imitation_weight = 0.4
  return config
