"""The paper's Recurrent VLN-BERT+REM on R2R, in the PREVALENT variant.

  python -m rem_jax.main --config=r2r_vlnbert --workdir=runs/r2r_vlnbert \\
    --features=ResNet-152-places365.tsv

TIME
"""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  return settings.defaults("vlnbert")
