"""The paper's EnvDrop+REM on R2R: speaker, agent, then back-translation.

  python -m rem_jax.main --config=r2r_envdrop --workdir=runs/r2r_envdrop \\
    --features=ResNet-152-imagenet.tsv

At the benchmarks' rates its updates take an hour on an H100. The paper reports
53.8% success on val_unseen; we have not trained it on these features.
"""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  return settings.defaults("envdrop")
