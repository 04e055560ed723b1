"""Trajectories in the R2R leaderboard's format."""

import pathlib
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec

from rem_jax.data.episodes import Episode
from rem_jax.data.scans import Scan, without_turns
from rem_jax.runtime import files
from rem_jax.runtime.errors import InputError

Pose = tuple[str, float, float]  # Viewpoint id, heading, elevation.


class _Prediction(msgspec.Struct):
  instr_id: str
  trajectory: Annotated[list[Pose], msgspec.Meta(min_length=1)]


def records(
  episodes: Sequence[Episode], trajectories: Sequence[list[Pose]]
) -> list[_Prediction]:
  pairs = zip(episodes, trajectories, strict=True)
  return [_Prediction(e.instr_id, trajectory) for e, trajectory in pairs]


def read_walks(
  path: pathlib.Path, scans: Mapping[str, Scan], episodes: Sequence[Episode]
) -> list[tuple[str, ...]]:
  """Returns each episode's viewpoints, once the file is found to be sound."""
  by_id = {episode.instr_id: episode for episode in episodes}
  walks = {}
  for prediction in files.read_json(path, list[_Prediction]):
    where = f"{path}: instruction {prediction.instr_id}"
    episode = by_id.get(prediction.instr_id)
    if episode is None:
      raise InputError(f"{where} is not in this split")
    if episode.instr_id in walks:
      raise InputError(f"{where} is listed twice")
    walk = without_turns([pose[0] for pose in prediction.trajectory])
    if walk[0] != episode.path[0]:
      raise InputError(f"{where} starts at {walk[0]}, not at {episode.path[0]}")
    scans[episode.scan].check_path(walk, where)
    walks[episode.instr_id] = walk
  if missing := [instr_id for instr_id in by_id if instr_id not in walks]:
    raise InputError(
      f"{path}: instruction {missing[0]} is missing ({len(missing)} in all)"
    )
  return [walks[instr_id] for instr_id in by_id]
