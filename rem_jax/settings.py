"""Every key of a navigation config, with its limits and published value."""

import dataclasses
from typing import Annotated, Literal

import msgspec
from ml_collections import ConfigDict

from rem_jax.agents.follower import FollowerSpec
from rem_jax.mixup.triplets import Recipe
from rem_jax.runtime.config import as_dataclass
from rem_jax.runtime.limits import Count
from rem_jax.training.optimizer import OptimizerSpec
from rem_jax.training.update import Objective


@dataclasses.dataclass(frozen=True, kw_only=True)
class Features:
  # A TSV file or a folder of captions, relative to the source folder.
  path: str = "img_features/ResNet-152-imagenet.tsv"
  dtype: Literal["float16", "float32"] = "float16"
  caption_width: Count = 128


@dataclasses.dataclass(frozen=True, kw_only=True)
class Mixup(Recipe):
  mode: Literal["off", "paper"] = "paper"
  align_orientation: bool = True
  replaced_columns: Annotated[int, msgspec.Meta(ge=0, le=4)] = 3

  @property
  def recipe(self) -> Recipe:
    names = [field.name for field in dataclasses.fields(Recipe)]
    return Recipe(**{name: getattr(self, name) for name in names})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
  seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
  num_steps: Count = 80_000
  checkpoint_every: Count = 1_000
  log_every: Count = 100
  batch_size: Count = 64  # Guided episodes per update; as many are sampled.
  cpu_lanes: Count = 32  # Episodes that a CPU advances at once.

  dataset: Literal["rem_r2r", "rem_r2r_fgr2r", "rem_houses"] = "rem_r2r"
  max_tokens: Annotated[int, msgspec.Meta(ge=3)] = 80
  min_word_count: Count = 5
  features: Features = Features()
  mixup: Mixup = Mixup()

  agent: FollowerSpec = FollowerSpec()
  objective: Objective = Objective()
  optimizer: OptimizerSpec = OptimizerSpec()

  best_split: Literal["val_seen", "val_unseen"] = "val_unseen"
  best_metric: Literal["success", "spl", "cls", "ndtw", "sdtw"] = "success"
  scored_checkpoint: Literal["best", "last"] = "best"


def defaults() -> ConfigDict:
  """Returns the published IL+RL+REM settings, locked against misspelt keys."""
  return ConfigDict(dataclasses.asdict(Settings())).lock()


def validate(config: ConfigDict) -> Settings:
  """Returns the config in typed form, or names the key that is wrong."""
  return as_dataclass(config, Settings)
