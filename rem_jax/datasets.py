"""The navigation data sets: which files each reads, and what it holds."""

import dataclasses
import pathlib
from typing import NamedTuple

from rem_jax.data import annotations, scans
from rem_jax.data.episodes import Corpus
from rem_jax.mixup import alignments, triplets
from rem_jax.runtime import files
from rem_jax.runtime.errors import InputError

VALIDATION_SPLITS = ("val_seen", "val_unseen")
MIXED_SPLIT = "rem"


class Dataset(NamedTuple):
  alignment: str
  generated: bool = False


DATASETS = {
  "rem_r2r": Dataset("lar2r"),
  "rem_r2r_fgr2r": Dataset("fgr2r"),
  "rem_houses": Dataset("fgr2r", generated=True),
}


def read(source_dir: pathlib.Path, alignment: str | None) -> Corpus:
  """Reads a source folder and, given a kind of alignment, adds the triplets."""
  corpus = annotations.read_corpus(source_dir, _splits(source_dir))
  splits = corpus.splits
  if alignment:
    train = alignments.align(splits["train"], source_dir, alignment, "train")
    splits = splits | {"train": train}
    if mixed := triplets.mix(corpus.scans, train, triplets.Recipe()):
      splits[MIXED_SPLIT] = mixed
  return dataclasses.replace(
    corpus, splits=splits, digest=digest(source_dir, alignment)
  )


def digest(source_dir: pathlib.Path, alignment: str | None) -> str:
  """Returns a hash of every file that `read` may look at."""
  paths = [
    annotations.annotation_path(source_dir, s) for s in _splits(source_dir)
  ]
  if alignment:
    paths.append(alignments.alignment_path(source_dir, alignment, "train"))
  for path in paths:
    if not path.is_file():
      raise InputError(f"{path}: no such file; docs/data.md lists the sources")
  graphs = scans.connectivity_path(pathlib.Path(), "*")
  return files.digest(paths + sorted(source_dir.glob(str(graphs))))


def _splits(source_dir: pathlib.Path) -> list[str]:
  has_test = annotations.annotation_path(source_dir, "test").exists()
  return ["train", *VALIDATION_SPLITS] + ["test"] * has_test
