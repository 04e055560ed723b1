"""One compiled training step: two rollouts, their losses and the optimiser."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rem_jax.agents.interface import Agent
from rem_jax.runtime.limits import Count, Share, Weight
from rem_jax.runtime.mesh import AXIS, REPLICATED, SPLIT, compiler_options
from rem_jax.runtime.noise import Noise
from rem_jax.training import losses
from rem_jax.training.rollout import Rollout, rollout
from rem_jax.world.tables import Task, World

Metrics = dict[str, Float[Array, ""]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Objective:
  """What is minimised. The defaults are the published ones."""

  step_cap: Count = 35
  imitation_weight: Weight = 0.2
  discount: Share = 0.9
  entropy_weight: Weight = 0.01


class TrainState(NamedTuple):
  step: Int[Array, ""]
  key: Array  # The run's raw random key. Each step's is derived from it.
  agent: Agent
  optimizer: optax.OptState


class Batch(NamedTuple):
  """Two different minibatches of equal size."""

  guided: Task
  sampled: Task


def initial_state(
  agent: Agent, optimizer: optax.GradientTransformation, key: PRNGKeyArray
) -> TrainState:
  moments = optimizer.init(agent)
  return TrainState(jnp.int32(0), jax.random.key_data(key), agent, moments)


def make_update(
  mesh: Mesh,
  optimizer: optax.GradientTransformation,
  objective: Objective,
  lanes: int | None,
) -> Callable[[TrainState, World, Batch], tuple[TrainState, Metrics]]:
  """Returns the compiled update. It consumes the state that it is given."""

  def update(
    state: TrainState, world: World, batch: Batch
  ) -> tuple[TrainState, Metrics]:
    key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.step)
    shares = jax.grad(_loss_share, has_aux=True)(
      state.agent, world, batch, key, objective, lanes
    )
    gradients, metrics = jax.lax.psum(shares, AXIS)
    changes, moments = optimizer.update(gradients, state.optimizer, state.agent)
    agent = optax.apply_updates(state.agent, changes)
    metrics["gradient_norm"] = optax.tree.norm(gradients)
    return TrainState(state.step + 1, state.key, agent, moments), metrics

  # Unchecked, gradients stay local until the one `psum` above, so devices never
  # wait for each other inside their loops.
  over_mesh = jax.shard_map(
    update,
    mesh=mesh,
    in_specs=(REPLICATED, REPLICATED, SPLIT),
    out_specs=REPLICATED,
    check_vma=False,
  )
  return jax.jit(
    over_mesh, donate_argnums=0, compiler_options=compiler_options(mesh)
  )


def _loss_share(
  agent: Agent,
  world: World,
  batch: Batch,
  key: PRNGKeyArray,
  objective: Objective,
  lanes: int | None,
) -> tuple[Float[Array, ""], Metrics]:
  """Returns this device's share of the global batch's loss and metrics."""
  size = len(batch.guided.goal)
  # An episode's noise follows from its place in the global batch.
  places = jax.lax.axis_index(AXIS) * size + jnp.arange(size)
  noise = Noise.for_examples(key, jnp.concatenate([2 * places, 2 * places + 1]))
  # Short guided episodes fill the lanes that sampled ones leave idle.
  both = rollout(
    agent,
    world,
    jax.tree.map(lambda *halves: jnp.concatenate(halves), *batch),
    noise,
    step_cap=objective.step_cap,
    lanes=lanes,
    guided=size,
  )
  metrics = loss_shares(
    world,
    batch.sampled,
    guided=jax.tree.map(lambda x: x[:size], both),
    sampled=jax.tree.map(lambda x: x[size:], both),
    objective=objective,
    over_devices=lambda count: jax.lax.psum(count, AXIS),
  )
  return metrics["loss"], metrics


def loss_shares(
  world: World,
  sampled_tasks: Task,
  *,
  guided: Rollout,
  sampled: Rollout,
  objective: Objective,
  over_devices: Callable[[Any], Any] = lambda count: count,
) -> Metrics:
  """Returns losses and statistics that add up, over devices, to the batch's."""
  episodes = over_devices(len(guided.live))
  decisions = over_devices(sampled.live.sum())
  rewards = losses.rewards(world, sampled_tasks, sampled)
  returns = losses.discounted_returns(
    rewards, sampled.bootstrap, objective.discount
  )
  terms = losses.actor_critic(sampled, returns)
  il_loss = objective.imitation_weight * losses.imitation(guided) / episodes
  rl_loss = terms.total(objective.entropy_weight) / decisions
  return {
    "loss": il_loss + rl_loss,
    "il_loss": il_loss,
    "rl_loss": rl_loss,
    "critic_loss": terms.critic / decisions,
    "entropy": terms.entropy / decisions,
    "reward": rewards.sum() / episodes,
    "live_steps": (guided.live.sum() + sampled.live.sum()).astype(jnp.float32),
  }
