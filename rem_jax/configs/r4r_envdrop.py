"""The paper's EnvDrop+REM on R4R, at the published sizes.

  python -m rem_jax.main --config=r4r_envdrop --workdir=runs/r4r_envdrop \\
    --features=ResNet-152-imagenet.tsv

It is meant for one GPU. The paper reports 37.9% success on val_unseen; we have
not trained it on these features.
"""

from ml_collections import ConfigDict

from rem_jax import settings
from rem_jax.configs import _r4r


def get_config() -> ConfigDict:
  return _r4r.adapt(settings.defaults("envdrop"))
