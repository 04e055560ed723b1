"""The agent with a map on real R4R, seeing captions of the views.

  python -m rem_jax.main --config=r4r_captions_map --workdir=runs/r4r_map

It has the settings of `r2r_captions_map`. We have trained it only on the
study's shorter schedule, to between 19% and 33% success (docs/study.md).
"""

from ml_collections import ConfigDict

from rem_jax.configs import _r4r, r2r_captions_map


def get_config() -> ConfigDict:
  config = _r4r.adapt(r2r_captions_map.get_config())
  config.objective.scoring_step_cap = 32
  return config
