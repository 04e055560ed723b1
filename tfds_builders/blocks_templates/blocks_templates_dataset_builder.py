"""The builder that `tfds build blocks_templates` finds."""

from collections.abc import Iterator
from typing import Any

import tensorflow_datasets as tfds

from blocks_jax.data import templates
from tfds_builders import base, blocks


class Builder(base.ArrayRecordBuilder):
  """Templated instructions that each use one spatial concept."""

  name = "blocks_templates"
  VERSION = blocks.VERSION
  BUILDER_CONFIGS = tuple(
    tfds.core.BuilderConfig(kind) for kind in templates.KINDS
  )

  def _info(self) -> tfds.core.DatasetInfo:
    return blocks.info(
      self,
      "Dan, Han and Roth, Compositional Data and Task Augmentation for "
      "Instruction Following, 2021.",
    )

  def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
    return {split: self._generate_examples(split) for split in templates.SIZES}

  def _generate_examples(self, split: str) -> Iterator[Any]:
    return blocks.records(templates.generate(self.builder_config.name, split))
