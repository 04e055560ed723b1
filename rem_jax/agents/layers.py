"""Layers with PyTorch's conventions and initial values, for use on a tape."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Array, Bool, Float, Int

from rem_jax.runtime.ragged import Sequences, Tape, ragged_scan


def _uniform(rngs: nnx.Rngs, shape: tuple[int, ...], fan_in: int) -> nnx.Param:
  bound = fan_in**-0.5
  return nnx.Param(rngs.params.uniform(shape, minval=-bound, maxval=bound))


class Linear(nnx.Module):
  def __init__(
    self, inputs: int, outputs: int, *, bias: bool = True, rngs: nnx.Rngs
  ):
    self.kernel = _uniform(rngs, (inputs, outputs), inputs)
    self.bias = _uniform(rngs, (outputs,), inputs) if bias else None

  def __call__(
    self, x: Float[Array, "B I"], tape: Tape | None = None
  ) -> Float[Array, "B O"]:
    bias = None if self.bias is None else self.bias.get_value()
    return (tape or Tape()).matmul(x, self.kernel.get_value(), bias)


class LSTMState(NamedTuple):
  hidden: Float[Array, "*B H"]
  cell: Float[Array, "*B H"]

  def advance(self, gates: Float[Array, "*B 4*H"]) -> "LSTMState":
    i, f, g, o = jnp.split(gates, 4, -1)
    cell = jax.nn.sigmoid(f) * self.cell + jax.nn.sigmoid(i) * jnp.tanh(g)
    return LSTMState(jax.nn.sigmoid(o) * jnp.tanh(cell), cell)


class LSTMGates(nnx.Module):
  """An LSTM's weights. The kernel reads the input, then the hidden state."""

  def __init__(self, inputs: int, width: int, *, rngs: nnx.Rngs):
    self.kernel = _uniform(rngs, (inputs + width, 4 * width), width)
    # PyTorch keeps two biases, which doubles their effective step size.
    self.biases = _uniform(rngs, (2, 4 * width), width)

  def __call__(
    self, x: Float[Array, "B I"], hidden: Float[Array, "B H"], tape: Tape
  ) -> Float[Array, "B 4*H"]:
    joined = jnp.concatenate([x, hidden], -1)
    return tape.matmul(joined, self.kernel.get_value(), self.biases.get_value())


class BiLSTM(nnx.Module):
  """A bidirectional LSTM that does no work on padding."""

  def __init__(self, inputs: int, width: int, *, rngs: nnx.Rngs):
    self.width = width
    self.forward = LSTMGates(inputs, width, rngs=rngs)
    self.backward = LSTMGates(inputs, width, rngs=rngs)

  def __call__(
    self, x: Float[Array, "B L I"], lengths: Int[Array, " B"], lanes: int | None
  ) -> tuple[Float[Array, "B L 2*H"], LSTMState]:
    """Returns the outputs, zero on padding, and the last [B, 2, H] state."""
    zeros = jnp.zeros((len(x), 2, self.width), x.dtype)
    inputs = _reverse_second(jnp.stack([x, x], 2), lengths)
    last, outputs, _ = ragged_scan(
      BiLSTM._step,
      self,
      None,
      Sequences(lengths, LSTMState(zeros, zeros), inputs=inputs),
      max_steps=x.shape[1],
      lanes=lanes,
    )
    return _reverse_second(outputs, lengths).reshape(*x.shape[:2], -1), last

  def _step(
    self, shared: None, lanes: Sequences, time: Array, tape: Tape
  ) -> tuple[LSTMState, Array, Array]:
    gates = [
      direction(lanes.inputs[:, i], lanes.state.hidden[:, i], tape)
      for i, direction in enumerate((self.forward, self.backward))
    ]
    state = lanes.state.advance(jnp.stack(gates, 1))
    return state, state.hidden, jnp.zeros_like(time, bool)


@jax.custom_vjp
def _reverse_second(
  x: Float[Array, "B L 2 W"], lengths: Int[Array, " B"]
) -> Float[Array, "B L 2 W"]:
  """Reverses the second direction over each row's first `lengths` positions."""
  row, position, direction = jnp.indices(x.shape[:3], sparse=True)
  last = lengths[row] - 1
  flipped = (direction == 1) & (position <= last)
  source = row * x.shape[1] + jnp.where(flipped, last - position, position)
  return x.reshape(-1, x.shape[-1])[2 * source + direction]


# It is its own transpose; JAX would derive a slow scatter instead.
_reverse_second.defvjp(
  lambda x, lengths: (_reverse_second(x, lengths), lengths),
  lambda lengths, slope: (_reverse_second(slope, lengths), None),
)


def match(
  query: Float[Array, "B W"], items: Float[Array, "B N W"]
) -> Float[Array, "B N"]:
  return jnp.einsum("bw,bnw->bn", query, _row_major(items))


def blend(
  weights: Float[Array, "B N"], items: Float[Array, "B N W"]
) -> Float[Array, "B W"]:
  return jnp.einsum("bn,bnw->bw", weights, _row_major(items))


def _row_major(items: Array) -> Array:
  """Stops XLA from transposing panoramas, which slows a GPU update by 20%."""
  if jax.default_backend() != "gpu":
    return items
  return with_layout_constraint(items, Layout((0, 1, 2)))


class Fuse(nnx.Module):
  """Attends from a state to a sequence, and merges what it finds (Luong's)."""

  def __init__(self, width: int, item_width: int, *, rngs: nnx.Rngs):
    self.query = Linear(width, item_width, bias=False, rngs=rngs)
    self.merge = Linear(item_width + width, width, bias=False, rngs=rngs)

  def __call__(
    self,
    state: Float[Array, "B H"],
    items: Float[Array, "B N W"],
    valid: Bool[Array, "B N"],
    tape: Tape,
  ) -> Float[Array, "B H"]:
    scores = tape.keep(match(self.query(state, tape), items))
    found = blend(jax.nn.softmax(scores, where=valid), items)
    return jnp.tanh(self.merge(jnp.concatenate([found, state], -1), tape))
