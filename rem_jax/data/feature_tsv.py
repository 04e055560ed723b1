"""Reads the Matterport simulator's feature TSV, one line at a time."""

import binascii
import pathlib
from collections.abc import Iterator

import numpy as np
import tqdm

from rem_jax.runtime.errors import InputError
from rem_jax.world.geometry import VIEWS

_COLUMNS = "scan, viewpoint, width, height, vfov, features"


def read(path: pathlib.Path) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
  """Yields each line's (scan, viewpoint) and its float32 [36, width] values."""
  progress = tqdm.tqdm(
    desc=f"Converting {path.name}",
    total=path.stat().st_size,
    unit="B",
    unit_scale=True,
    delay=2,
    disable=None,
  )
  with path.open(encoding="utf-8-sig", errors="replace") as file, progress:
    for number, line in enumerate(file, 1):
      progress.update(len(line))
      if line.isspace():
        continue
      # The csv module would take several times as long over 4 GB.
      fields = [field.strip(' "') for field in line.strip().split("\t")]
      if len(fields) != 6:
        raise InputError(
          f"{path}: line {number} has {len(fields)} tab-separated fields, not "
          f"6 ({_COLUMNS})"
        )
      try:
        raw = binascii.a2b_base64(fields[5], strict_mode=True)
        values = np.frombuffer(raw, "<f4").reshape(VIEWS, -1)
      except ValueError as error:
        raise InputError(
          f"{path}: line {number} does not hold base64 of float32 "
          f"[{VIEWS}, width]; is the file truncated? ({error})"
        ) from error
      yield (fields[0], fields[1]), values
