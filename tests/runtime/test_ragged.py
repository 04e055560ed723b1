"""`ragged_scan` against a plain masked `lax.scan`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rem_jax.runtime.ragged import Sequences, Tape, ragged_scan
from tests.helpers import assert_trees_close

BATCH, STEPS, WIDTH = 40, 12, 4


def step(weights, shared, lanes, time, tape):
  hidden, count = lanes.state
  read = tape.keep(jnp.sin(lanes.memory * hidden))
  mixed = tape.matmul(read + lanes.inputs, weights["twice"])
  mixed = tape.matmul(jnp.tanh(mixed), weights["twice"], weights["bias"])
  hidden = jnp.tanh(mixed @ weights["untaped"] + weights["bias"] + shared)
  return (hidden, count + 1), (hidden, time), time + 1 >= lanes.facts


def plain_scan(weights, shared, sequences):
  def body(carry, time):
    state, live = carry
    lanes = sequences._replace(state=state, inputs=sequences.inputs[:, time])
    new, output, done = step(
      weights, shared, lanes, jnp.full(BATCH, time), Tape()
    )
    live &= time < sequences.limits

    def where(a, b):
      return jnp.where(live, a.T, b.T).T

    output = jax.tree.map(lambda x: where(x, 0 * x), output)
    return (jax.tree.map(where, new, state), live & ~done), (output, live)

  start = sequences.state, jnp.ones(BATCH, bool)
  (state, _), (outputs, live) = jax.lax.scan(body, start, jnp.arange(STEPS))
  return state, jax.tree.map(lambda x: x.swapaxes(0, 1), outputs), live.sum(0)


def random_lengths(kind, rng):
  limits, stops = rng.integers(0, STEPS + 1, (2, BATCH))
  return {
    "random": (limits, stops),
    "full": (np.full(BATCH, STEPS),) * 2,
    "empty": (0 * limits, stops),
    "straggler": (
      np.full(BATCH, STEPS),
      np.where(np.arange(BATCH) == 37, 99, 1),
    ),
  }[kind]


@pytest.mark.parametrize("lanes", [1, 7, 39, None])
def test_values_and_gradients_match_a_plain_scan(lanes):
  def ragged(*arguments):
    return tuple(ragged_scan(step, *arguments, max_steps=STEPS, lanes=lanes))

  def differentiated(scan):
    def loss(floats, limits, stops):
      weights, hidden, memory, inputs = floats
      state = hidden, jnp.zeros(BATCH, int)
      result = scan(
        weights, 0.1, Sequences(limits, state, memory, inputs, stops)
      )
      return jnp.cos(result[0][0]).sum() + jnp.exp(result[1][0]).sum(), result

    return jax.jit(jax.grad(loss, has_aux=True))

  ours, plain = differentiated(ragged), differentiated(plain_scan)
  rng = np.random.default_rng(0)

  def normal(*shape):
    return 0.6 * rng.standard_normal(shape, np.float32)

  for kind in ["random"] * 5 + ["full", "empty", "straggler"]:
    weights = {name: normal(WIDTH, WIDTH) for name in ("twice", "untaped")}
    floats = (
      weights | {"bias": normal(WIDTH)},
      normal(BATCH, WIDTH),
      normal(BATCH, WIDTH),
      normal(BATCH, STEPS, WIDTH),
    )
    arguments = floats, *random_lengths(kind, rng)
    assert_trees_close(
      ours(*arguments), plain(*arguments), rtol=1e-4, atol=1e-4
    )


def test_work_follows_the_live_steps():
  rounds = []

  def counted(weights, shared, lanes, time, tape):
    jax.debug.callback(lambda: rounds.append(1))
    return lanes.state, time, time + 1 >= lanes.facts

  sequences = Sequences(jnp.full(32, 100), jnp.zeros(32), facts=jnp.full(32, 3))
  scanned = ragged_scan(counted, None, None, sequences, max_steps=100, lanes=8)
  assert scanned.lengths.sum() == 96
  jax.effects_barrier()
  assert len(rounds) == 96 // 8


def test_a_derived_kernel_is_refused_rather_than_given_no_gradient():
  def derived(weights, shared, lanes, time, tape):
    return tape.matmul(lanes.state, 2 * weights), time, time > 9

  def loss(weights):
    sequences = Sequences(jnp.full(2, 3), jnp.ones((2, 2)))
    return ragged_scan(derived, weights, None, sequences, max_steps=3, lanes=1)[
      0
    ].sum()

  with pytest.raises(ValueError, match="must be a weight itself"):
    jax.grad(loss)(jnp.eye(2))
