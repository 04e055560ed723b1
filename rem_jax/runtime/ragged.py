"""A differentiable scan over sequences whose lengths are not known beforehand.

`lax.scan` pays for every sequence at every step, and `lax.while_loop` has no
reverse gradient. Here a fixed number of *lanes* serves a queue of sequences:
each round gives the lanes to the live sequences that may have furthest to go,
and the loop ends with the last of them. A log of the rounds lets the backward
pass run through exactly the same ones in reverse.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

from rem_jax.runtime.tape import Recording, Replay, Tape

Tree = Any


class Sequences(NamedTuple):
  """A batch of sequences. Every leaf's first axis is the batch."""

  limits: Int[Array, " B"]  # The most steps that each may take; may be zero.
  state: Tree  # Carried from step to step.
  memory: Tree = None  # Read whole at every step.
  inputs: Tree = None  # [B, T, ...], read one position at a time.
  facts: Tree = None  # Like `memory`, but gets no gradient.


# (weights, shared, the lanes' sequences, their times, tape)
#   -> (next state, output, whether each is finished)
Step = Callable[
  [Tree, Tree, Sequences, Int[Array, " lanes"], Tape],
  tuple[Tree, Tree, Bool[Array, " lanes"]],
]


class Scanned(NamedTuple):
  state: Tree  # After each sequence's last step.
  outputs: Tree  # [B, T, ...], zero past each sequence's end.
  lengths: Int[Array, " B"]


def ragged_scan(
  step: Step,
  weights: Tree,
  shared: Tree,
  sequences: Sequences,
  *,
  max_steps: int,
  lanes: int | None,
  max_total: int | None = None,
) -> Scanned:
  """Runs `step` on every sequence until it finishes or reaches its limit.

  Args:
    step: Advances a batch of lanes. Rows must not affect one another, and it
      must not close over traced values.
    weights: Passed to `step`, and differentiated.
    shared: Passed to `step`, and not differentiated.
    sequences: The batch.
    max_steps: T, which no limit may exceed.
    lanes: How many sequences advance at once; None for all. It changes the
      speed, never the result.
    max_total: A bound on the sum of the limits, if one below B * T is known. It
      sizes the log.
  """
  batch = len(sequences.limits)
  lanes = min(lanes or batch, batch)
  if max_total is None or lanes == batch:
    max_total = batch * max_steps
  plan = _Plan(step, batch, lanes, max_steps, max_total)
  return _scan(plan, weights, shared, sequences)


@dataclasses.dataclass(frozen=True)
class _Plan:
  """A scan's static shape, and how its lanes address the batch."""

  step: Step
  batch: int
  lanes: int
  max_steps: int
  max_total: int

  @property
  def queued(self) -> bool:
    """Whether lanes are shared. If not, lane i is always sequence i."""
    return self.lanes < self.batch

  @property
  def block(self) -> int:
    """Log rows per product when forming the kernels' gradients."""
    return min(max(256, 8 * self.lanes), self.max_total)

  @property
  def log_rows(self) -> int:
    return -(-(self.max_total + self.lanes) // self.block) * self.block

  def take(self, tree: Tree, rows: Array) -> Tree:
    return jax.tree.map(lambda x: x[rows], tree) if self.queued else tree

  def put(self, tree: Tree, rows: Array, live: Array, values: Tree) -> Tree:
    if not self.queued:
      return _where(live, values, tree)
    rows = jnp.where(live, rows, self.batch)
    return jax.tree.map(
      lambda x, v: x.at[rows].set(v, mode="drop"), tree, values
    )

  def add(self, tree: Tree, rows: Array, values: Tree) -> Tree:
    if not self.queued:
      return jax.tree.map(jnp.add, tree, values)
    return jax.tree.map(lambda x, v: x.at[rows].add(v), tree, values)

  def gather(self, sequences: Sequences, rows: Array, time: Array) -> Sequences:
    inputs = jax.tree.map(lambda x: x[rows, time], sequences.inputs)
    lanes = self.take(sequences._replace(inputs=None), rows)
    return lanes._replace(inputs=inputs)


class _Entry(NamedTuple):
  """What the backward pass needs of a step; one log row for each lane."""

  rows: Array
  time: Array
  live: Array
  round_start: Array  # The log row at which this row's round began.
  state: Tree
  kept: list[Array]
  factors: list[Array]
  products: list[Array]


class _Log(NamedTuple):
  entries: _Entry
  end: Array
  position: Int[Array, "B T"]  # Each step's row, or one that is out of range.
  # The index of each taped kernel, as a key so that it stays static.
  kernels: list[dict[int, None]]


def _forward(
  plan: _Plan, weights: Tree, shared: Tree, sequences: Sequences, *, taped: bool
) -> tuple[Scanned, _Log]:
  kernels: list[int] = []

  def play_round(state: Tree, time: Array, left: Array, end: Array) -> Tree:
    # `top_k` puts live lanes first, so the log needs no room for idle ones.
    rows = lax.top_k(left.astype(jnp.float32), plan.lanes)[1]
    rows = rows if plan.queued else jnp.arange(plan.batch)
    now, live = plan.take((time, left > 0), rows)
    lanes = plan.gather(sequences._replace(state=state), rows, now)
    tape = Recording(jax.tree.leaves(weights))
    new_state, output, finished = plan.step(
      weights, shared, lanes, now, tape if taped else Tape()
    )
    kernels[:] = tape.kernels
    entry = _Entry(
      rows=rows,
      time=now,
      live=live,
      round_start=jnp.full(plan.lanes, end),
      state=lanes.state if taped else None,
      kept=tape.kept,
      factors=tape.factors,
      products=tape.products,
    )
    after = new_state, now + 1, jnp.where(finished, 0, lanes.limits - now - 1)
    progress = plan.put((state, time, left), rows, live, after)
    used = live.sum() if plan.queued else plan.lanes
    return (*progress, end + used), (entry, output)

  def body(carry: Tree) -> Tree:
    progress, written = carry
    following, rows = play_round(*progress)
    return following, _write(written, progress[-1], rows)

  limits = sequences.limits
  start = sequences.state, jnp.zeros_like(limits), limits, jnp.int32(0)
  blank = jax.tree.map(
    lambda x: jnp.zeros((plan.log_rows, *x.shape[1:]), x.dtype),
    jax.eval_shape(play_round, *start)[1],
  )
  (state, lengths, _, end), (entries, outputs) = lax.while_loop(
    lambda carry: (carry[0][2] > 0).any(), body, (start, blank)
  )

  rows = jnp.where(entries.live, entries.rows, plan.batch)
  position = (
    jnp.full((plan.batch, plan.max_steps), plan.log_rows)
    .at[rows, entries.time]
    .set(jnp.arange(plan.log_rows), mode="drop")
  )
  log = _Log(entries, end, position, [{i: None} for i in kernels])
  return Scanned(state, _by_sequence(outputs, position), lengths), log


def _backward(
  plan: _Plan, saved: tuple[Tree, Tree, Sequences, _Log], slopes: Scanned
) -> tuple[Tree, None, Sequences]:
  weights, shared, sequences, log = saved
  kernels = [i for kernel in log.kernels for i in kernel]
  output_slopes = _floats(slopes.outputs)

  def undo_round(carry: Tree) -> Tree:
    end, d_weights, d_state, d_memory, per_row = carry
    start = log.entries.round_start[end - 1]
    entry = _read(log.entries, start, plan.lanes)
    rows, time = entry.rows, entry.time
    # Rows past `end` belong to the following round.
    owned = jnp.arange(plan.lanes) < end - start
    live = entry.live & owned
    lanes = plan.gather(sequences._replace(state=None), rows, time)

    def replay(
      weights: Tree, state: Tree, memory: Tree, inputs: Tree, products: Tree
    ) -> Tree:
      again = lanes._replace(
        state=_merge(state, entry.state),
        memory=_merge(memory, lanes.memory),
        inputs=_merge(inputs, lanes.inputs),
      )
      tape = Replay(entry.kept, products)
      return _floats(plan.step(weights, shared, again, time, tape)[:2])

    varied = _floats((entry.state, lanes.memory, lanes.inputs, entry.products))
    _, pull_back = jax.vjp(replay, weights, *varied)
    incoming = (
      plan.take(d_state, rows),
      jax.tree.map(lambda x: x[rows, time], output_slopes),
    )
    by_weights, by_state, by_memory, *by_row = pull_back(
      _zeroed(live, incoming)
    )
    by_row = _where(owned, by_row, _read(per_row, start, plan.lanes))
    return (
      start,
      jax.tree.map(jnp.add, d_weights, by_weights),
      plan.put(d_state, rows, live, by_state),
      plan.add(d_memory, rows, by_memory),
      _write(per_row, start, by_row),
    )

  input_rows = jax.tree.map(
    lambda x: jnp.zeros((plan.log_rows, *x.shape[2:]), x.dtype),
    _floats(sequences.inputs),
  )
  _, d_weights, d_state, d_memory, (d_inputs, d_products) = lax.while_loop(
    lambda carry: carry[0] > 0,
    undo_round,
    (
      log.end,
      _zeros_like(weights),
      _floats(slopes.state),
      _zeros_like(_floats(sequences.memory)),
      [input_rows, _zeros_like(log.entries.products)],
    ),
  )

  def add_block(block: Array, d_leaves: list[Array]) -> list[Array]:
    pairs = (log.entries.factors, d_products)
    factors, slopes = _read(pairs, block * plan.block, plan.block)
    for i, x, slope in zip(kernels, factors, slopes, strict=True):
      d_leaves[i] += jnp.einsum("ni,no->io", x, slope)
    return d_leaves

  blocks = -(-log.end // plan.block)
  d_leaves = lax.fori_loop(0, blocks, add_block, jax.tree.leaves(d_weights))
  d_inputs = _by_sequence(d_inputs, log.position)
  d_sequences = Sequences(None, d_state, d_memory, d_inputs)  # type: ignore[arg-type]
  return jax.tree.structure(weights).unflatten(d_leaves), None, d_sequences


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _scan(
  plan: _Plan, weights: Tree, shared: Tree, sequences: Sequences
) -> Scanned:
  return _forward(plan, weights, shared, sequences, taped=False)[0]


def _scan_and_log(plan: _Plan, *arguments: Tree) -> tuple[Scanned, Tree]:
  scanned, log = _forward(plan, *arguments, taped=True)
  return scanned, (*arguments, log)


_scan.defvjp(_scan_and_log, _backward)


def _read(log: Tree, start: Array, size: int) -> Tree:
  return jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, start, size), log)


def _write(log: Tree, start: Array, rows: Tree) -> Tree:
  return jax.tree.map(
    lambda x, new: lax.dynamic_update_slice_in_dim(x, new, start, 0), log, rows
  )


def _by_sequence(log: Tree, position: Array) -> Tree:
  return jax.tree.map(
    lambda x: x.at[position].get(mode="fill", fill_value=0), log
  )


def _where(mask: Array, chosen: Tree, otherwise: Tree) -> Tree:
  return jax.tree.map(
    lambda a, b: jnp.where(mask.reshape(-1, *[1] * (a.ndim - 1)), a, b),
    chosen,
    otherwise,
  )


def _zeros_like(tree: Tree) -> Tree:
  return jax.tree.map(jnp.zeros_like, tree)


def _zeroed(keep: Array, tree: Tree) -> Tree:
  return _where(keep, tree, _zeros_like(tree))


def _floats(tree: Tree) -> Tree:
  """Replaces the leaves that have no gradient with None."""
  return jax.tree.map(
    lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, tree
  )


def _merge(floats: Tree, tree: Tree) -> Tree:
  """Undoes `_floats`, taking the other leaves from `tree`."""
  return jax.tree.map(
    lambda old, new: old if new is None else new, tree, floats
  )
