"""Layers with PyTorch's conventions and initial values, for use on a tape."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from rem_jax.data.text.vocabulary import PAD
from rem_jax.runtime.devices.fusion import row_major, written_out
from rem_jax.runtime.devices.precision import einsum, operand, widened
from rem_jax.runtime.nn.noise import Noise
from rem_jax.runtime.ragged import Tape


def uniform(rngs: nnx.Rngs, shape: tuple[int, ...], fan_in: int) -> nnx.Param:
  bound = fan_in**-0.5
  return nnx.Param(rngs.params.uniform(shape, minval=-bound, maxval=bound))


class Linear(nnx.Module):
  def __init__(
    self, inputs: int, outputs: int, *, bias: bool = True, rngs: nnx.Rngs
  ):
    self.kernel = uniform(rngs, (inputs, outputs), inputs)
    self.bias = uniform(rngs, (outputs,), inputs) if bias else None

  def __call__(
    self,
    x: Float[Array, "B *R I"],
    tape: Tape | None = None,
    where: Bool[Array, "B R"] | None = None,
  ) -> Float[Array, "B *R O"]:
    """Results outside `where` are meaningless."""
    bias = None if self.bias is None else self.bias.get_value()
    return (tape or Tape()).matmul(x, self.kernel.get_value(), bias, where)


def word_embedding(count: int, width: int, rngs: nnx.Rngs) -> nnx.Param:
  return nnx.Param(rngs.params.normal((count, width)).at[PAD].set(0))


def match(
  query: Float[Array, "B *Q W"], items: Float[Array, "B N W"]
) -> Float[Array, "B *Q N"]:
  return _with_items("b...w,bnw->b...n", query, items)


def blend(
  weights: Float[Array, "B *Q N"], items: Float[Array, "B N W"]
) -> Float[Array, "B *Q W"]:
  return _with_items("b...n,bnw->b...w", weights, items)


def attend(
  query: Float[Array, "B *Q W"],
  keys: Float[Array, "B N W"],
  values: Float[Array, "B N V"],
  valid: Bool[Array, "B N"],
  tape: Tape,
  *,
  write_out: bool = False,
) -> tuple[Float[Array, "B *Q V"], Float[Array, "B *Q N"]]:
  """Returns the blend of the values whose keys match, and the attention."""
  # A CPU vectorises the gradient's outer products if both their factors are
  # written out. That speeds the matcher, but not the follower's wide layers.
  factor = written_out if write_out else lambda x: x
  scores = tape.keep(factor(match(factor(query), keys)))
  valid = jnp.expand_dims(valid, range(1, scores.ndim - 1))
  attention = jax.nn.softmax(scores, where=valid)
  return factor(blend(factor(attention), values)), attention


def match_views(
  query: Float[Array, "B W"],
  images: Float[Array, "B N D"],
  angles: Float[Array, "B N 4"],
) -> Float[Array, "B N"]:
  """Scores views without building their concatenated, repeated features."""
  for_images, for_angles = jnp.split(query, [images.shape[-1]], -1)
  for_images = written_out(for_images)
  for_angles = for_angles.reshape(len(query), -1, 4).sum(1)
  return match(for_images, images) + match(for_angles, angles)


def attend_to_views(
  query: Float[Array, "B W"],
  images: Float[Array, "B N D"],
  angles: Float[Array, "B N 4"],
  tape: Tape,
) -> Float[Array, "B W"]:
  attention = jax.nn.softmax(tape.keep(match_views(query, images, angles)))
  copies = (query.shape[-1] - images.shape[-1]) // 4
  return with_angles(blend(attention, images), blend(attention, angles), copies)


def with_angles(
  x: Float[Array, "*B D"], angles: Float[Array, "*B 4"], copies: int
) -> Float[Array, "*B D+4*copies"]:
  return jnp.concatenate([x, jnp.tile(angles, copies)], -1)


def _with_items(subscripts: str, x: Array, items: Array) -> Array:
  x, items, backend = operand(x), operand(items), jax.default_backend()
  if backend == "cpu":
    # It has no fast kernel for a vector of bfloat16.
    return jnp.einsum(
      subscripts, widened(x), widened(items), precision="highest"
    )
  if backend == "gpu":
    # Else XLA transposes panoramas, which slows an update by 20%.
    items = row_major(items)
  return einsum(subscripts, x, items)


class Fuse(nnx.Module):
  """Attends from a state to a sequence, and merges what it finds (Luong's)."""

  def __init__(self, width: int, item_width: int, *, rngs: nnx.Rngs):
    self.query = Linear(width, item_width, bias=False, rngs=rngs)
    self.merge = Linear(item_width + width, width, bias=False, rngs=rngs)

  def __call__(
    self,
    state: Float[Array, "B *Q H"],
    items: Float[Array, "B N W"],
    valid: Bool[Array, "B N"],
    tape: Tape,
    where: Bool[Array, "B Q"] | None = None,
  ) -> tuple[Float[Array, "B *Q H"], Float[Array, "B *Q N"]]:
    """Returns the merged state and the attention."""
    query = self.query(state, tape, where)
    found, attention = attend(query, items, items, valid, tape)
    return self.merged(found, state, tape, where), attention

  def merged(
    self, found: Array, state: Array, tape: Tape, where: Array | None = None
  ) -> Array:
    both = jnp.concatenate([found, state], -1)
    return jnp.tanh(self.merge(both, tape, where))


class Critic(nnx.Module):
  """Estimates the return from an agent's state."""

  def __init__(self, inputs: int, width: int, dropout: float, rngs: nnx.Rngs):
    self.dropout = dropout
    self.hidden = Linear(inputs, width, rngs=rngs)
    self.value = Linear(width, 1, rngs=rngs)

  def __call__(
    self, state: Float[Array, "B H"], noise: Noise, tape: Tape
  ) -> Float[Array, " B"]:
    hidden = jax.nn.relu(self.hidden(state, tape))
    return self.value(noise.dropout("critic", hidden, self.dropout), tape)[:, 0]
