"""Opens the dataset for a source folder, building it first if need be."""

import contextlib
import importlib
import pathlib
from collections.abc import Iterable
from typing import Any

import tensorflow_datasets as tfds

from rem_jax.data.episodes import Corpus


def load_corpus(
  name: str,
  source_dir: pathlib.Path,
  data_dir: pathlib.Path,
  splits: Iterable[str],
) -> Corpus:
  """Returns splits of the named navigation dataset."""
  return prepared(name, source_dir, data_dir).read_corpus(splits)


def prepared(
  name: str, source_dir: pathlib.Path, data_dir: pathlib.Path
) -> Any:
  """Returns the named builder, with its dataset made from these files."""
  module = importlib.import_module(
    f"tfds_builders.{name}.{name}_dataset_builder"
  )
  builder = module.Builder(data_dir=data_dir)
  if builder.is_stale(source_dir):
    # Other runs may need the dataset that is there, so build one beside it.
    digest = builder.digest(source_dir)
    builder = module.Builder(
      data_dir=data_dir / "rem_jax" / "datasets" / digest
    )
  if not builder.is_prepared():
    tfds.disable_progress_bar()
    config = tfds.download.DownloadConfig(manual_dir=source_dir)
    print(f"Building the dataset in {builder.data_dir}.", flush=True)
    # TFDS would announce a download of unknown size.
    with contextlib.redirect_stdout(None):
      builder.download_and_prepare(download_config=config)
  return builder
