"""The paper's IL+RL+REM agent on R2R, at the published sizes."""

from ml_collections import ConfigDict

from rem_jax import settings


def get_config() -> ConfigDict:
  return settings.defaults()
