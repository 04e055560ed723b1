"""Trains or evaluates a navigation agent.

  python -m rem_jax.main --config=demo --workdir=runs/demo

Any config key can be set with --config.KEY=VALUE. Running the same command
again resumes.
"""

from typing import TYPE_CHECKING

from absl import flags

from rem_jax.runtime import cli, copies, storage
from rem_jax.runtime.errors import InputError
from rem_jax.runtime.run_flags import MainFlags

if TYPE_CHECKING:
  from rem_jax.data.episodes import Corpus
  from rem_jax.data.features import FeatureStore
  from rem_jax.settings import Settings

_FLAGS = MainFlags("demo or r2r_envdrop")
_FEATURES = flags.DEFINE_string(
  "features", None, "A feature TSV or captions folder, instead of the config's."
)


def main(_: list[str]) -> None:
  # Imported here, so that --help and mistyped flags answer at once.
  from rem_jax import runs, settings
  from rem_jax.runtime import config, processes, startup

  workdir = _FLAGS.workdir
  chosen = config.load(_FLAGS.config.value, "rem_jax.configs", _FLAGS.overrides)
  checked = settings.validate(chosen)
  startup.prepare(_FLAGS.compilation_cache, _FLAGS.cluster)
  corpus, features = processes.leader_first(lambda: _load_inputs(checked))
  train = _FLAGS.mode.value == "train"
  runs.run(checked, corpus, features, workdir, train=train)


def _load_inputs(settings: "Settings") -> tuple["Corpus", "FeatureStore"]:
  from rem_jax import datasets
  from rem_jax.data import features

  data_dir, source_dir = _FLAGS.data_dir, _FLAGS.local_sources()
  if source_dir is None:
    from tfds_builders import sources

    captions = settings.features.path == "captions" and not _FEATURES.value
    source_dir = sources.obtain(settings.dataset, data_dir, captions=captions)
  path = (_FLAGS.source_dir or source_dir) / settings.features.path
  path = cli.any_path(_FEATURES) if _FEATURES.value else path
  if not path.exists():
    raise InputError(f"{path}: no such features; name yours with --features")

  if _FLAGS.tfds:
    from tfds_builders import loading

    splits = ["train", datasets.MIXED_SPLIT, *datasets.VALIDATION_SPLITS]
    corpus = loading.load_corpus(settings.dataset, source_dir, data_dir, splits)
  else:
    dataset = datasets.DATASETS[settings.dataset]
    alignment = None if settings.mixup.mode == "off" else dataset.alignment
    corpus = datasets.read(source_dir, alignment, dataset.benchmark)

  stores = storage.local_side(data_dir) / "rem_jax" / "features"
  path, dtype = copies.local_copy(path), settings.features.dtype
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
  cli.run(main, overrides=_FLAGS.overrides)
