"""The paper's IL+RL+REM agent on R2R, at the published sizes.

  python -m rem_jax.main --config=r2r_ilrl --workdir=runs/r2r_ilrl \\
    --features=ResNet-152-imagenet.tsv

At the benchmark's rate its updates take 17 minutes on an H100. The paper
reports 48.6% success on val_unseen; we have not trained it on these features.
"""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  return settings.defaults()
