"""The builder that `tfds build rem_houses` finds."""

from tfds_builders import navigation


class Builder(navigation.NavigationBuilder):
  """Generated houses, with REM triplets cut at their exact alignments."""

  name = "rem_houses"
