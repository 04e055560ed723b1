"""Layers with PyTorch's conventions and initial values, for use on a tape."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from rem_jax.runtime.ragged import Sequences, ragged_scan
from rem_jax.runtime.tape import Tape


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
    y = (tape or Tape()).matmul(x, self.kernel.get_value())
    return y if self.bias is None else y + self.bias.get_value()


class LSTMState(NamedTuple):
  hidden: Float[Array, "B H"]
  cell: Float[Array, "B H"]


class LSTMCell(nnx.Module):
  """Gates in the order i, f, g, o; the kernel reads the input, then the state."""

  def __init__(self, inputs: int, width: int, *, rngs: nnx.Rngs):
    self.width = width
    self.kernel = _uniform(rngs, (inputs + width, 4 * width), width)
    # PyTorch keeps two biases, which doubles their effective step size.
    self.biases = _uniform(rngs, (2, 4 * width), width)

  def __call__(
    self, x: Float[Array, "B I"], state: LSTMState, tape: Tape
  ) -> LSTMState:
    joined = jnp.concatenate([x, state.hidden], -1)
    gates = tape.matmul(joined, self.kernel.get_value())
    first, second = self.biases.get_value()
    i, f, g, o = jnp.split(gates + (first + second), 4, -1)
    cell = jax.nn.sigmoid(f) * state.cell + jax.nn.sigmoid(i) * jnp.tanh(g)
    return LSTMState(jax.nn.sigmoid(o) * jnp.tanh(cell), cell)


class BiLSTM(nnx.Module):
  """A bidirectional LSTM that does no work on padding."""

  def __init__(self, inputs: int, width: int, *, rngs: nnx.Rngs):
    self.forward = LSTMCell(inputs, width, rngs=rngs)
    self.backward = LSTMCell(inputs, width, rngs=rngs)

  def __call__(
    self, x: Float[Array, "B L I"], lengths: Int[Array, " B"], lanes: int | None
  ) -> tuple[Float[Array, "B L 2*H"], tuple[LSTMState, LSTMState]]:
    """Returns the outputs, zero on padding, and both directions' last states."""
    zeros = jnp.zeros((len(x), self.forward.width), x.dtype)
    start = LSTMState(zeros, zeros)
    inputs = x, _reverse(x, lengths)
    last, (ahead, back), _ = ragged_scan(
      BiLSTM._step,
      self,
      None,
      Sequences(lengths, (start, start), inputs=inputs),
      max_steps=x.shape[1],
      lanes=lanes,
    )
    return jnp.concatenate([ahead, _reverse(back, lengths)], -1), last

  def _step(
    self, shared: None, lanes: Sequences, time: Array, tape: Tape
  ) -> tuple[tuple[LSTMState, LSTMState], tuple[Array, Array], Array]:
    ahead = self.forward(lanes.inputs[0], lanes.state[0], tape)
    back = self.backward(lanes.inputs[1], lanes.state[1], tape)
    return (
      (ahead, back),
      (ahead.hidden, back.hidden),
      jnp.zeros_like(time, bool),
    )


@jax.custom_vjp
def _reverse(x: Float[Array, "B L W"], lengths: Int[Array, " B"]) -> Array:
  """Reverses each row's first `lengths` positions."""
  position, last = jnp.arange(x.shape[1]), lengths[:, None] - 1
  source = jnp.where(position <= last, last - position, position)
  return x[jnp.arange(len(x))[:, None], source]


# It is its own transpose; JAX would derive a slow scatter instead.
_reverse.defvjp(
  lambda x, lengths: (_reverse(x, lengths), lengths),
  lambda lengths, slope: (_reverse(slope, lengths), None),
)


def match(
  query: Float[Array, "B W"], items: Float[Array, "B N W"]
) -> Float[Array, "B N"]:
  return jnp.einsum("bw,bnw->bn", query, items)


def blend(
  weights: Float[Array, "B N"], items: Float[Array, "B N W"]
) -> Float[Array, "B W"]:
  return jnp.einsum("bn,bnw->bw", weights, items)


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
