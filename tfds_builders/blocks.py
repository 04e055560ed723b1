"""Stores blocks-world examples as TFDS datasets, and reads them back."""

import pathlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.proto import tf_example_pb2

from blocks_jax.data import corpus, examples
from blocks_jax.data.examples import Corpus, Example
from tfds_builders import base, sources

VERSION = tfds.core.Version("1.0.0")
_TEXTS = ("id", "move", "instruction", "decoration")


def info(builder: tfds.core.DatasetBuilder, citation: str) -> Any:
  features = {name: tfds.features.Text() for name in _TEXTS} | {
    "blocks": tfds.features.Tensor(shape=(None, 3), dtype=np.float32),
    "source": np.int32,
    "target": tfds.features.Tensor(shape=(3,), dtype=np.float32),
  }
  return tfds.core.DatasetInfo(
    builder=builder,
    description=builder.__doc__,
    citation=citation,
    metadata=tfds.core.MetadataDict(),
    features=tfds.features.FeaturesDict(features),
    disable_shuffling=True,  # A seed's batches depend on the order.
  )


def records(split: Iterable[Example]) -> Iterator[tuple[int, dict[str, Any]]]:
  fields = (*_TEXTS, "blocks", "source", "target")
  for number, example in enumerate(split):
    yield number, {name: getattr(example, name) for name in fields}


def parse(record: bytes) -> Example:
  """Reads a record several times faster than TFDS's general decoder."""
  fields = tf_example_pb2.Example.FromString(record).features.feature
  return Example(
    **{name: fields[name].bytes_list.value[0].decode() for name in _TEXTS},
    blocks=np.array(fields["blocks"].float_list.value, np.float32).reshape(
      -1, 3
    ),
    source=fields["source"].int64_list.value[0],
    target=np.array(fields["target"].float_list.value, np.float32),
  )


class CorpusBuilder(
  base.SourceBuilder,
  skip_registration=True,  # type: ignore[call-arg]
):
  """One record per sentence about a single move."""

  VERSION = VERSION

  def obtain(self, data_dir: pathlib.Path) -> pathlib.Path:
    return sources.obtain_blocks(self.name, data_dir)

  def digest(self, source_dir: pathlib.Path) -> str:
    return corpus.digest(self.name, source_dir)

  def read_corpus(self) -> Corpus:
    splits = {s: list(map(parse, self.raw_records(s))) for s in examples.SPLITS}
    return Corpus(splits, self.info.metadata["digest"])

  def _info(self) -> tfds.core.DatasetInfo:
    return info(
      self,
      "Bisk, Yuret and Marcu, Natural Language Communication with "
      "Robots, 2016.",
    )

  def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
    splits, self.info.metadata["digest"] = corpus.read(
      self.name, self._source_dir
    )
    return {name: self._generate_examples(s) for name, s in splits.items()}

  def _generate_examples(self, split: Iterable[Example]) -> Iterator[Any]:
    return records(split)
