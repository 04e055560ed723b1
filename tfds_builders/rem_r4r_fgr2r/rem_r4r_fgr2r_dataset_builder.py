"""The builder that `tfds build rem_r4r_fgr2r` finds."""

from tfds_builders import navigation


class Builder(navigation.NavigationBuilder):
  """Room-for-Room, with REM triplets cut at FGR2R's sub-instructions."""

  name = "rem_r4r_fgr2r"
