"""Runs one function for many networks at once."""

import concurrent.futures
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime import startup

Function = Callable[..., Any]


def over_networks(function: Function, count: int) -> Function:
  """Compiles `function` for arrays that have a leading network axis."""
  if jax.default_backend() == "cpu":
    return on_cores(function, count)
  return on_mesh(function, count)


def on_mesh(function: Function, count: int) -> Function:
  """Batches the networks, and deals them to as many devices as divides them."""
  devices = jax.devices()
  size = max(n for n in range(1, len(devices) + 1) if count % n == 0)
  mesh = mesh_lib.make_mesh(devices[:size])
  spread = jax.shard_map(
    jax.vmap(function),
    mesh=mesh,
    in_specs=mesh_lib.SPLIT,
    out_specs=mesh_lib.SPLIT,
    check_vma=False,
  )
  compiled = jax.jit(spread, compiler_options=mesh_lib.compiler_options(mesh))
  return lambda *arguments: compiled(*mesh_lib.split(mesh, arguments))


def on_cores(function: Function, count: int) -> Function:
  """Gives each network a core in turn. Batched, they overflow its cache."""
  options = mesh_lib.compiler_options(mesh_lib.make_mesh())
  jitted = jax.jit(function, compiler_options=options)

  # Compiled before the threads start, or each would do so for itself.
  @functools.cache
  def compile_for(structure: Any, *types: Any) -> Function:
    return jitted.lower(*structure.unflatten(types)).compile()

  def run(*arguments: Any) -> Any:
    stacked = jax.device_get(arguments)
    each = [select(stacked, k) for k in range(count)]
    leaves, structure = jax.tree.flatten(jax.tree.map(jax.typeof, each[0]))
    compiled = compile_for(structure, *leaves)
    results = _threads().map(lambda own: jax.device_get(compiled(*own)), each)
    return stack(list(results))

  return run


def select(tree: Any, index: Any) -> Any:
  return jax.tree.map(lambda x: x[index], tree)


def stack(trees: list[Any]) -> Any:
  return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


@functools.cache
def _threads() -> concurrent.futures.Executor:
  return concurrent.futures.ThreadPoolExecutor(startup.cores())
