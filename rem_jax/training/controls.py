"""Controls that show how much of a score comes from following instructions."""

import dataclasses

import jax
import numpy as np

from rem_jax.world import walking
from rem_jax.world.tables import NO_EDGE, Task, World
from rem_jax.world.walking import Walker

_step = jax.jit(jax.vmap(walking.step, (None, 0, 0, 0)))

# Enough to know a rate of success within about a point.
MOST_EPISODES = 5_000


def sample(count: int, rng: np.random.Generator) -> np.ndarray:
  """Returns the rows of a split on which the controls are scored, in order."""
  if count <= MOST_EPISODES:
    return np.arange(count)
  return np.sort(rng.choice(count, MOST_EPISODES, replace=False))


def random_walk(
  world: World, tasks: Task, moves: int, rng: np.random.Generator
) -> Walker:
  """Returns [B, moves + 1] walkers that take a random exit at every step."""
  degrees = (np.asarray(world.neighbors) != NO_EDGE).sum(1)
  walkers = [jax.device_get(walking.reset(tasks))]
  for _ in range(moves):
    actions = rng.integers(np.maximum(degrees[walkers[-1].viewpoint], 1))
    walkers.append(
      jax.device_get(_step(world, tasks.scene, walkers[-1], actions))
    )
  return jax.tree.map(lambda *steps: np.stack(steps, 1), *walkers)


def swap_instructions(tasks: Task, rng: np.random.Generator) -> Task:
  """Gives every episode the instruction of a random other one."""
  donors = others(len(tasks.goal), rng)
  return dataclasses.replace(tasks, tokens=tasks.tokens[donors])


def others(count: int, rng: np.random.Generator) -> np.ndarray:
  """Returns a random order in which no row keeps its place."""
  order = rng.permutation(count)
  return np.roll(order, 1)[np.argsort(order)]
