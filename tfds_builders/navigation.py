"""Stores a navigation corpus as a TFDS dataset, and reads it back."""

import pathlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from absl import app
from tensorflow_datasets.proto import tf_example_pb2

from rem_jax import datasets
from rem_jax.data.episodes import Corpus, Edge, Episode, Join
from rem_jax.data.scans import Scan
from rem_jax.runtime.errors import InputError
from tfds_builders import sources

_CITATION = """
Anderson et al., Vision-and-Language Navigation, 2018.
Liu et al., Vision-Language Navigation with Random Environmental Mixup, 2021.
"""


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
    self._alignment = datasets.DATASETS[self.name].alignment

  def _info(self) -> tfds.core.DatasetInfo:
    texts = tfds.features.Sequence(tfds.features.Text())
    return tfds.core.DatasetInfo(
      builder=self,
      description=self.__doc__,
      citation=_CITATION,
      metadata=tfds.core.MetadataDict(),
      features=tfds.features.FeaturesDict(
        {
          "instr_id": tfds.features.Text(),
          "scan": tfds.features.Text(),
          "path": texts,
          # A plain float would be rounded to 32 bits.
          "heading": tfds.features.Tensor(
            shape=(), dtype=np.float64, encoding="bytes"
          ),
          "instruction": tfds.features.Text(),
          "cuts": tfds.features.Tensor(shape=(None,), dtype=np.int32),
          "join": texts,  # Empty, or scan, source and target of both edges.
          "crossing": np.int32,
        }
      ),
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

  def is_stale(self, source_dir: pathlib.Path) -> bool:
    """Whether the dataset exists, but comes from different source files."""
    current = datasets.digest(source_dir, self._alignment)
    return self.is_prepared() and self.info.metadata["digest"] != current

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
    return list(map(_episode, source.__getitems__(range(len(source)))))

  def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
    corpus = datasets.read(self._source_dir, self._alignment)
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
  ) -> Iterator[tuple[str, dict[str, Any]]]:
    for episode in episodes:
      yield (
        episode.instr_id,
        {
          "instr_id": episode.instr_id,
          "scan": episode.scan,
          "path": list(episode.path),
          "heading": episode.heading,
          "instruction": episode.instruction,
          "cuts": np.array(episode.cuts, np.int32),
          "join": [part for edge in episode.join or () for part in edge],
          "crossing": episode.crossing,
        },
      )


def _episode(serialized: bytes) -> Episode:
  """Parses a record directly, which is several times faster than TFDS does."""
  fields = tf_example_pb2.Example.FromString(serialized).features.feature

  def texts(name: str) -> tuple[str, ...]:
    return tuple(text.decode() for text in fields[name].bytes_list.value)

  join = texts("join")
  return Episode(
    instr_id=texts("instr_id")[0],
    scan=texts("scan")[0],
    path=texts("path"),
    heading=np.frombuffer(fields["heading"].bytes_list.value[0]).item(),
    instruction=texts("instruction")[0],
    cuts=tuple(fields["cuts"].int64_list.value),
    join=Join(Edge(*join[:3]), Edge(*join[3:])) if join else None,
    crossing=fields["crossing"].int64_list.value[0],
  )
