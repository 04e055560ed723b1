"""The builder that `tfds build blocks_unlabeled` finds."""

from tfds_builders import blocks


class Builder(blocks.CorpusBuilder):
  """Instructions to move one of ten blank blocks."""

  name = "blocks_unlabeled"
