"""Recurrent VLN-BERT+REM on R2R, in the OSCAR variant.

  python -m rem_jax.main --config=r2r_vlnbert_oscar --workdir=runs/oscar \\
    --features=ResNet-152-places365.tsv --config.pretrained=OSCAR_FOLDER

The REM paper has no score for it; we have not trained it on these features.
"""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  config = settings.defaults("vlnbert")
  config.agent.update(
    variant="oscar", language_layers=12, step_layers=12, dropout=0.3
  )
  return config
