"""Finds files in a source folder: ours, EnvDrop's, VLN-BERT's or DUET's.

Where a file is in none of the known places, its place in our layout is given,
for the error message.
"""

import pathlib

# DUET's data may be named by its repository, by `datasets` or by `R2R`.
_ROOTS = ("", "R2R", "datasets/R2R")
_ANNOTATIONS = ("annotations", "tasks/R2R/data", "data")
_ENDINGS = (".json", "_enc.json")


def connectivity(source_dir: pathlib.Path) -> pathlib.Path:
  return _first([source_dir / root / "connectivity" for root in _ROOTS])


def annotation(source_dir: pathlib.Path, stem: str) -> pathlib.Path:
  root = connectivity(source_dir).parent
  return _first(
    [root / folder / f"{stem}{e}" for folder in _ANNOTATIONS for e in _ENDINGS]
  )


def _first(paths: list[pathlib.Path]) -> pathlib.Path:
  return next((path for path in paths if path.exists()), paths[0])
