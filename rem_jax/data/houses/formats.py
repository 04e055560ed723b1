"""Encodes generated houses as Matterport, R2R and FGR2R records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rem_jax.data import scans
from rem_jax.data.houses.building import CAMERA_HEIGHT_METRES
from rem_jax.data.houses.house import House
from rem_jax.data.houses.instructions import Instruction
from rem_jax.data.houses.routes import Route

Record = dict[str, Any]

_CHUNK_FIELDS = ("new_instructions", "chunk_view")


def viewpoint_id(scan: str, viewpoint: int) -> str:
  return f"{scan}v{viewpoint:02d}"


def connectivity_records(scan: str, house: House) -> list[Record]:
  """Returns the content of `<scan>_connectivity.json`."""
  visible = house.adjacency | (house.room_ids[:, None] == house.room_ids)
  np.fill_diagonal(visible, False)
  return [
    {
      "image_id": viewpoint_id(scan, viewpoint),
      "pose": scans.upright_pose(x, y, z),
      "included": True,
      "visible": visible[viewpoint].tolist(),
      "unobstructed": house.adjacency[viewpoint].tolist(),
      "height": CAMERA_HEIGHT_METRES,
    }
    for viewpoint, (x, y, z) in enumerate(house.positions.tolist())
  ]


def fgr2r_record(
  scan: str, path_id: int, route: Route, instructions: Sequence[Instruction]
) -> Record:
  """Returns an R2R record with FGR2R's two fields added."""
  chunk_lists = [instruction.chunks for instruction in instructions]
  return {
    "distance": round(route.distance, 2),
    "scan": scan,
    "path_id": path_id,
    "path": [viewpoint_id(scan, viewpoint) for viewpoint in route.path],
    "heading": route.heading,
    "instructions": [instruction.text for instruction in instructions],
    "new_instructions": repr(
      [[chunk.words for chunk in chunks] for chunks in chunk_lists]
    ),
    "chunk_view": [
      [[chunk.first, chunk.last] for chunk in chunks] for chunks in chunk_lists
    ],
  }


def without_chunks(record: Record) -> Record:
  """Returns the plain R2R record inside an FGR2R record."""
  return {key: record[key] for key in record if key not in _CHUNK_FIELDS}
