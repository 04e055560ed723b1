"""Greedy rollouts over a whole split."""

from collections.abc import Callable

import jax
import numpy as np
from jax.sharding import Mesh

from rem_jax.agents.interface import Agent
from rem_jax.data.predictions import Pose
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime.noise import Noise
from rem_jax.training.batches import select
from rem_jax.training.rollout import rollout
from rem_jax.world import geometry
from rem_jax.world.atlas import Atlas
from rem_jax.world.tables import Task, World
from rem_jax.world.walking import Walker

_EPISODES_PER_DEVICE = 256


def make_navigator(
  mesh: Mesh, atlas: Atlas, world: World, *, step_cap: int, lanes: int | None
) -> Callable[[Agent, Task], list[list[Pose]]]:
  """Returns a function from an agent and its tasks to their trajectories."""

  @jax.jit(compiler_options=mesh_lib.compiler_options(mesh))
  @jax.shard_map(
    mesh=mesh,
    in_specs=(mesh_lib.REPLICATED, mesh_lib.REPLICATED, mesh_lib.SPLIT),
    out_specs=mesh_lib.SPLIT,
    check_vma=False,
  )
  def walk(agent: Agent, world: World, tasks: Task) -> Walker:
    return rollout(
      agent, world, tasks, Noise(), step_cap=step_cap, lanes=lanes
    ).walkers

  def navigate(agent: Agent, tasks: Task) -> list[list[Pose]]:
    count, size = len(tasks.goal), _EPISODES_PER_DEVICE * mesh.size
    # The last batch is filled with repeats, which are dropped below.
    batches = np.arange(-(-count // size) * size).reshape(-1, size) % count
    parts = [
      walk(agent, world, mesh_lib.split(mesh, select(tasks, rows)))
      for rows in batches
    ]
    walkers = jax.tree.map(lambda *x: np.concatenate(x)[:count], *parts)
    return trajectories(atlas, walkers)

  return navigate


def trajectories(atlas: Atlas, walkers: Walker) -> list[list[Pose]]:
  """Lists the start and each arrival of [B, T + 1] walkers."""
  headings = geometry.VIEW_HEADINGS.tolist()
  elevations = geometry.VIEW_ELEVATIONS.tolist()
  return [
    [
      (atlas.places[viewpoint][1], headings[view], elevations[view])
      for viewpoint, view in zip(viewpoints[:size], views, strict=False)
    ]
    for viewpoints, views, size in zip(
      walkers.viewpoint.tolist(),
      walkers.view.tolist(),
      (~walkers.stopped).sum(1).tolist(),
      strict=True,
    )
  ]
