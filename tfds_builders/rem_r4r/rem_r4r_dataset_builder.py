"""The builder that `tfds build rem_r4r` finds."""

from tfds_builders import navigation


class Builder(navigation.NavigationBuilder):
  """Room-for-Room, with REM triplets cut at LAR2R's word alignments."""

  name = "rem_r4r"
