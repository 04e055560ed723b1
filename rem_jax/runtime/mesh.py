"""The devices, as one data-parallel axis."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

AXIS = "data"
REPLICATED = PartitionSpec()
SPLIT = PartitionSpec(AXIS)

_COMPILER_OPTIONS: dict[str, dict[str, Any]] = {
  # Use all of AVX-512 where there is any.
  "cpu": {"xla_cpu_prefer_vector_width": 512},
  # With WHILE, a loop is one CUDA graph; without, the host drives it.
  "gpu": {
    "xla_gpu_enable_command_buffer": (
      "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,CONDITIONAL,WHILE,"
      "DYNAMIC_SLICE_FUSION"
    )
  },
}


def make_mesh(devices: Sequence[jax.Device] | None = None) -> Mesh:
  return Mesh(devices or jax.devices(), (AXIS,), axis_types=(AxisType.Auto,))


def replicate(mesh: Mesh, tree: Any) -> Any:
  """Puts a copy of every array on every device."""
  return jax.device_put(tree, NamedSharding(mesh, REPLICATED))


def replicated_shapes(mesh: Mesh, shapes: Any) -> Any:
  """Describes what `replicate` would return, without taking any memory."""
  sharding = NamedSharding(mesh, REPLICATED)
  return jax.tree.map(
    lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), shapes
  )


def split(mesh: Mesh, tree: Any) -> Any:
  """Deals the rows of every array out to the devices."""
  return jax.device_put(tree, NamedSharding(mesh, SPLIT))


def describe(mesh: Mesh) -> str:
  return f"{mesh.size} x {mesh.devices.flat[0].device_kind}"


def platform(mesh: Mesh) -> str:
  return mesh.devices.flat[0].platform


def compiler_options(mesh: Mesh) -> dict[str, Any]:
  """Returns the XLA options that speed up long loops of small steps."""
  return _COMPILER_OPTIONS.get(platform(mesh), {})
