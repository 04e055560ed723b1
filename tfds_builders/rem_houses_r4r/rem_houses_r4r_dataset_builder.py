"""The builder that `tfds build rem_houses_r4r` finds."""

from tfds_builders import navigation


class Builder(navigation.NavigationBuilder):
  """Generated houses with paths joined as in R4R, and their REM triplets."""

  name = "rem_houses_r4r"
