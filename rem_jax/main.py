"""Trains or evaluates a navigation agent.

  python -m rem_jax.main --config=demo --workdir=runs/demo

Any config key can be set with --config.KEY=VALUE. Running the same command
again resumes.
"""

import os
import pathlib
from typing import TYPE_CHECKING

from absl import flags

from rem_jax.runtime import cli
from rem_jax.runtime.errors import InputError

if TYPE_CHECKING:
  from rem_jax.data.episodes import Corpus
  from rem_jax.data.features import FeatureStore
  from rem_jax.settings import Settings

_CONFIG = flags.DEFINE_string(
  "config",
  None,
  "A name such as demo or r2r_envdrop, a Python file, or a config.json.",
  required=True,
)
_WORKDIR = flags.DEFINE_string(
  "workdir", None, "Where checkpoints, logs and results go.", required=True
)
_MODE = flags.DEFINE_enum(
  "mode", "train", ["train", "eval"], "`eval` only scores the workdir."
)
_SOURCE_DIR = flags.DEFINE_string(
  "source_dir", None, "The raw files. Without it, they are downloaded."
)
_DATA_DIR = flags.DEFINE_string(
  "data_dir",
  os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets"),
  "Where datasets, feature stores and compiled code are kept.",
)
_FEATURES = flags.DEFINE_string(
  "features", None, "A feature TSV or captions folder, instead of the config's."
)
_TFDS = flags.DEFINE_bool(
  "tfds", True, "With --notfds, read --source_dir directly, without TFDS."
)
_OVERRIDES: dict[str, str] = {}


def main(_: list[str]) -> None:
  # Imported here, so that --help and mistyped flags answer at once.
  from rem_jax import runs, settings
  from rem_jax.runtime import config, startup

  data_dir = cli.local_path(_DATA_DIR)
  workdir = cli.local_path(_WORKDIR)
  chosen = config.load(_CONFIG.value, "rem_jax.configs", _OVERRIDES)
  checked = settings.validate(chosen)
  startup.prepare(data_dir / "rem_jax" / "compiled")
  corpus, features = _load_inputs(checked, data_dir)
  train = _MODE.value == "train"
  runs.run(checked, corpus, features, workdir, train=train)


def _load_inputs(
  settings: "Settings", data_dir: pathlib.Path
) -> tuple["Corpus", "FeatureStore"]:
  from rem_jax import datasets
  from rem_jax.data import features

  if _SOURCE_DIR.value:
    source_dir = cli.local_path(_SOURCE_DIR)
  elif _TFDS.value:
    from tfds_builders import sources

    captions = settings.features.path == "captions" and not _FEATURES.value
    source_dir = sources.obtain(settings.dataset, data_dir, captions=captions)
  else:
    raise InputError("--notfds needs --source_dir")
  if not source_dir.is_dir():
    raise InputError(f"{source_dir}: no such source folder")
  path = source_dir / settings.features.path
  path = cli.local_path(_FEATURES) if _FEATURES.value else path
  if not path.exists():
    raise InputError(f"{path}: no such features; name yours with --features")

  if _TFDS.value:
    from tfds_builders import loading

    splits = ["train", datasets.MIXED_SPLIT, *datasets.VALIDATION_SPLITS]
    corpus = loading.load_corpus(settings.dataset, source_dir, data_dir, splits)
  else:
    dataset = datasets.DATASETS[settings.dataset]
    alignment = None if settings.mixup.mode == "off" else dataset.alignment
    corpus = datasets.read(source_dir, alignment, dataset.benchmark)

  stores, dtype = data_dir / "rem_jax" / "features", settings.features.dtype
  if not path.is_dir():
    return corpus, features.from_tsv(path, stores, dtype)
  return corpus, features.from_captions(
    path,
    stores,
    training_scans=corpus.scans_of("train"),
    width=settings.features.caption_width,
    dtype=dtype,
  )


if __name__ == "__main__":
  cli.run(main, overrides=_OVERRIDES)
