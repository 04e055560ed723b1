"""Reads R2R annotation files and checks them against the graphs."""

import math
import pathlib
import unicodedata
from collections.abc import Iterable
from typing import Annotated

import msgspec

from rem_jax.data import scans as scans_lib
from rem_jax.data.episodes import Corpus, Episode
from rem_jax.data.scans import Scan
from rem_jax.runtime import files
from rem_jax.runtime.errors import InputError


class _Record(msgspec.Struct):
  path_id: int | str
  scan: str
  path: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
  heading: float
  instructions: list[str]


def annotation_path(source_dir: pathlib.Path, split: str) -> pathlib.Path:
  return source_dir / "annotations" / f"R2R_{split}.json"


def read_corpus(source_dir: pathlib.Path, splits: Iterable[str]) -> Corpus:
  """Reads the named splits of a source folder and the scans that they use."""
  scans: dict[str, Scan] = {}
  episodes = {
    split: read_episodes(annotation_path(source_dir, split), source_dir, scans)
    for split in splits
  }
  return Corpus(dict(sorted(scans.items())), episodes)


def read_episodes(
  path: pathlib.Path, source_dir: pathlib.Path, scans: dict[str, Scan]
) -> list[Episode]:
  """Reads one annotation file, adding to `scans` those not yet loaded."""
  episodes = []
  seen = set()
  for record in files.read_json(path, list[_Record]):
    where = f"{path}: path {record.path_id}"
    if str(record.path_id) in seen:
      raise InputError(f"{where} is listed twice")
    seen.add(str(record.path_id))
    if not math.isfinite(record.heading):
      raise InputError(f"{where} has a non-finite heading")
    if record.scan not in scans:
      graph = scans_lib.connectivity_path(source_dir, record.scan)
      if not graph.is_file():
        raise InputError(
          f"{where} is in scan {record.scan}: {graph} is missing"
        )
      scans[record.scan] = scans_lib.read_scan(source_dir, record.scan)
    scans[record.scan].check_path(record.path, where)
    episodes += [
      Episode(
        instr_id=f"{record.path_id}_{i}",
        scan=record.scan,
        path=record.path,
        heading=record.heading,
        instruction=unicodedata.normalize("NFC", text),
      )
      for i, text in enumerate(record.instructions)
      if text.strip()  # The reference drops empty instructions too.
    ]
  if not episodes:
    raise InputError(f"{path}: holds no instructions")
  return episodes
