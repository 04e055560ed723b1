"""The paper's Recurrent VLN-BERT+REM on R2R, in the PREVALENT variant.

  python -m rem_jax.main --config=r2r_vlnbert --workdir=runs/r2r_vlnbert \\
    --features=ResNet-152-places365.tsv

At the benchmark's mean rate its updates take under four hours on an H100. The
paper reports 63.6% success on val_unseen. That needs PREVALENT's weights and
data (docs/agents.md); this config starts from BERT, and we have not trained it.
"""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  return settings.defaults("vlnbert")
