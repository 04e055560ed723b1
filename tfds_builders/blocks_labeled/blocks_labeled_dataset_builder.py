"""The builder that `tfds build blocks_labeled` finds."""

from tfds_builders import blocks


class Builder(blocks.CorpusBuilder):
  """Instructions to move one of up to twenty blocks with logos or digits."""

  name = "blocks_labeled"
