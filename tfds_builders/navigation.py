"""Stores a navigation corpus as a TFDS dataset, and reads it back."""

import itertools
import pathlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from absl import app

from rem_jax import datasets
from rem_jax.data import bulk
from rem_jax.data.episodes import Corpus, Episode
from rem_jax.data.scans import Scan
from rem_jax.runtime.errors import InputError
from tfds_builders import records, sources

_CITATION = """
Anderson et al., Vision-and-Language Navigation, 2018.
Liu et al., Vision-Language Navigation with Random Environmental Mixup, 2021.
"""
_R4R_CITATION = "Jain et al., Stay on the Path, 2019.\n"
_BLOCK = 4_096  # Records read at once.


class _BuildError(app.UsageError, InputError):
  """The stock `tfds` command shows usage errors without a traceback."""


class NavigationBuilder(
  tfds.core.GeneratorBasedBuilder,
  skip_registration=True,  # type: ignore[call-arg]
):
  """One record per instruction; the graphs are in the metadata.

  A subclass sets `name` to a key of `rem_jax.datasets.DATASETS`.
  """

  VERSION = tfds.core.Version("1.0.0")

  def __init__(self, *, file_format: Any = None, **kwargs: Any):
    # ArrayRecord, unlike TFRecord, can be read without TensorFlow.
    super().__init__(file_format=file_format or "array_record", **kwargs)
    self._dataset = datasets.DATASETS[self.name]

  def _info(self) -> tfds.core.DatasetInfo:
    benchmark = datasets.DATASETS[self.name].benchmark
    return tfds.core.DatasetInfo(
      builder=self,
      description=self.__doc__,
      citation=_CITATION + _R4R_CITATION * (benchmark == "r4r"),
      metadata=tfds.core.MetadataDict(),
      features=records.features(),
    )

  def download_and_prepare(
    self, *, download_config: Any = None, **kwargs: Any
  ) -> None:
    """Builds from `manual_dir` if it is given, and else from downloads."""
    config = download_config or tfds.download.DownloadConfig()
    try:
      self._source_dir = (
        pathlib.Path(config.manual_dir)
        if config.manual_dir
        else sources.obtain(self.name, pathlib.Path(self.data_dir_root))
      )
      stale = self.is_stale(self._source_dir)
      if stale and not config.download_mode.overwrite_dataset:
        raise InputError(
          f"{self.data_dir} was built from other files than those in "
          f"{self._source_dir}; add --overwrite or use another --data_dir"
        )
      super().download_and_prepare(download_config=config, **kwargs)
    except InputError as error:
      raise _BuildError(str(error)) from error

  def digest(self, source_dir: pathlib.Path) -> str:
    dataset = self._dataset
    return datasets.digest(source_dir, dataset.alignment, dataset.benchmark)

  def is_stale(self, source_dir: pathlib.Path) -> bool:
    """Whether the dataset exists, but comes from different source files."""
    current = self.digest(source_dir)
    return self.is_prepared() and self.info.metadata["digest"] != current

  @bulk.allocation()
  def read_corpus(self, splits: Iterable[str]) -> Corpus:
    """Returns those of the named splits that the dataset has."""
    scans = {
      name: Scan(
        name,
        tuple(scan["viewpoints"]),
        np.array(scan["positions"]),
        np.array(scan["edges"], int).reshape(-1, 2),
      )
      for name, scan in self.info.metadata["scans"].items()
    }
    episodes = {
      split: self._read_split(split)
      for split in splits
      if split in self.info.splits
    }
    return Corpus(scans, episodes, self.info.metadata["digest"])

  def _read_split(self, split: str) -> list[Episode]:
    raw = tfds.decode.DeserializeMethod.RAW_BYTES
    source = self.as_data_source(split, deserialize_method=raw)
    rows = range(len(source))
    # In blocks, so that the raw records are never all in memory.
    blocks = (source.__getitems__(rows[i : i + _BLOCK]) for i in rows[::_BLOCK])
    stored = itertools.chain.from_iterable(blocks)
    return list(records.parse(stored, self._dataset.legs))

  def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
    dataset = self._dataset
    corpus = datasets.read(
      self._source_dir, dataset.alignment, dataset.benchmark
    )
    self.info.metadata["digest"] = corpus.digest
    self.info.metadata["scans"] = {
      name: {
        "viewpoints": scan.viewpoints,
        "positions": scan.positions.tolist(),
        "edges": scan.edges.tolist(),
      }
      for name, scan in corpus.scans.items()
    }
    return {
      split: self._generate_examples(episodes)
      for split, episodes in corpus.splits.items()
    }

  def _generate_examples(
    self, episodes: Iterable[Episode]
  ) -> Iterator[tuple[str, Episode]]:
    return ((episode.instr_id, episode) for episode in episodes)

  def _generate_splits(
    self, dl_manager: Any, download_config: Any
  ) -> list[tfds.core.SplitInfo]:
    """Writes the splits as TFDS would, but with our faster serializer."""
    written = []
    for split, examples in self._split_generators(dl_manager).items():
      template = self._get_filename_template(split)
      writer = tfds.core.writer.Writer(
        serializer=records.Serializer(),
        filename_template=template,
        hash_salt=split,
        disable_shuffling=False,
        example_writer=self._example_writer(),
        shard_config=download_config.get_shard_config(),
      )
      limit = download_config.max_examples_per_split
      for key, episode in itertools.islice(examples, limit):
        writer.write(key, episode)
      lengths, size = writer.finalize()
      written.append(tfds.core.SplitInfo(split, lengths, size, template))
    return written
