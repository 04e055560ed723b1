"""The devices, as one data-parallel axis."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

AXIS = "data"
REPLICATED = PartitionSpec()
SPLIT = PartitionSpec(AXIS)


def make_mesh(devices: Sequence[jax.Device] | None = None) -> Mesh:
  return Mesh(devices or jax.devices(), (AXIS,), axis_types=(AxisType.Auto,))


def replicate(mesh: Mesh, tree: Any) -> Any:
  """Puts a copy of every array on every device."""
  return jax.device_put(tree, NamedSharding(mesh, REPLICATED))


def split(mesh: Mesh, tree: Any) -> Any:
  """Deals the rows of every array out to the devices."""
  return jax.device_put(tree, NamedSharding(mesh, SPLIT))


def lanes_for(mesh: Mesh, cpu_lanes: int) -> int | None:
  """An accelerator advances a whole batch in the time of a part of it."""
  on_cpu = mesh.devices.flat[0].platform == "cpu"
  return cpu_lanes if on_cpu and cpu_lanes else None
