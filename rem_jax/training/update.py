"""One compiled training step of any model: its loss, then the optimiser."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rem_jax.runtime.mesh import AXIS, REPLICATED, SPLIT, compiler_options
from rem_jax.runtime.noise import Noise

Metrics = dict[str, Float[Array, ""]]
# (model, what is not trained, this device's rows of the batch, the step's key)
#   -> this device's shares of `loss` and of other statistics.
Loss = Callable[[Any, Any, Any, PRNGKeyArray], Metrics]


class TrainState(NamedTuple):
  step: Int[Array, ""]
  key: Array  # The run's raw random key. Each step's is derived from it.
  agent: Any  # An `Agent`, or the speaker.
  optimizer: optax.OptState


def initial_state(
  model: Any, optimizer: optax.GradientTransformation, key: PRNGKeyArray
) -> TrainState:
  moments = jax.jit(optimizer.init)(model)
  return TrainState(jnp.int32(0), jax.random.key_data(key), model, moments)


def make_update(
  mesh: Mesh, optimizer: optax.GradientTransformation, loss: Loss
) -> Callable[[TrainState, Any, Any], tuple[TrainState, Metrics]]:
  """Returns the compiled update. It consumes the state that it is given."""

  def update(
    state: TrainState, fixed: Any, batch: Any
  ) -> tuple[TrainState, Metrics]:
    key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.step)

    def share(model: Any) -> tuple[Array, Metrics]:
      metrics = loss(model, fixed, batch, key)
      return metrics["loss"], metrics

    shares = jax.grad(share, has_aux=True)(state.agent)
    gradients, metrics = over_devices(shares)
    changes, moments = optimizer.update(gradients, state.optimizer, state.agent)
    agent = optax.apply_updates(state.agent, changes)
    metrics["gradient_norm"] = optax.tree.norm(gradients)
    return TrainState(state.step + 1, state.key, agent, moments), metrics

  # Unchecked, gradients stay local until the one sum above, so devices never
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


def over_devices(shares: Any) -> Any:
  # The CPU backend would copy everything even to sum over one device.
  alone = jax.lax.axis_size(AXIS) == 1
  return shares if alone else jax.lax.psum(shares, AXIS)


def batch_noise(key: PRNGKeyArray, size: int, minibatches: int = 1) -> Noise:
  """Returns noise for minibatches of `size` local rows, one after the other.

  An episode's noise follows from its place in the global batch.
  """
  places = jax.lax.axis_index(AXIS) * size + jnp.arange(size)
  ids = minibatches * places + jnp.arange(minibatches)[:, None]
  return Noise.for_examples(key, ids.ravel())
