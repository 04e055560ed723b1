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

import flax.struct
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

from rem_jax.runtime.row_log import RowLog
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

  def most_urgent(self, left: Array) -> Array:
    if not self.queued:
      return jnp.arange(self.batch)
    # XLA's fast `top_k` takes only floats.
    return lax.top_k(left.astype(jnp.float32), self.lanes)[1]

  def take(self, tree: Tree, rows: Array) -> Tree:
    return jax.tree.map(lambda x: x[rows], tree) if self.queued else tree

  def take_at(self, tree: Tree, rows: Array, time: Array) -> Tree:
    # XLA's CPU backend vectorises a gather by one index, but not by two.
    flat = rows * self.max_steps + time
    return jax.tree.map(lambda x: lax.collapse(x, 0, 2)[flat], tree)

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
    inputs = self.take_at(sequences.inputs, rows, time)
    lanes = self.take(sequences._replace(inputs=None), rows)
    return lanes._replace(inputs=inputs)


class _Entry(NamedTuple):
  """What the backward pass needs of a step; one log row for each lane."""

  rows: Array
  time: Array
  left: Array  # Steps that the sequence may still take; zero in an idle lane.
  round_start: Array  # The log row at which this row's round began.
  state: Tree
  kept: list[Array]
  factors: list[Array]
  products: list[Array]


@flax.struct.dataclass
class _History:
  log: RowLog
  end: Array
  position: Int[Array, "B T"]  # Each step's log row, or one out of range.
  operands: tuple[tuple[int, int | None], ...] = flax.struct.field(
    pytree_node=False
  )


def _forward(
  plan: _Plan, weights: Tree, shared: Tree, sequences: Sequences, *, taped: bool
) -> tuple[Scanned, _History]:
  operands: list[tuple[int, int | None]] = []

  def play_round(state: Tree, time: Array, left: Array, end: Array) -> Tree:
    rows = plan.most_urgent(left)
    now, to_go = plan.take((time, left), rows)
    lanes = plan.gather(sequences._replace(state=state), rows, now)
    tape = Recording(jax.tree.leaves(weights))
    new_state, output, finished = plan.step(
      weights, shared, lanes, now, tape if taped else Tape()
    )
    operands[:] = tape.operands
    entry = _Entry(
      rows=rows,
      time=now,
      left=to_go,
      round_start=jnp.full(plan.lanes, end),
      state=lanes.state if taped else None,
      kept=tape.kept,
      factors=tape.factors,
      products=tape.products,
    )
    live = to_go > 0
    after = new_state, now + 1, jnp.where(finished, 0, to_go - 1)
    progress = plan.put((state, time, left), rows, live, after)
    # Shared lanes have the live ones first, so idle ones can be overwritten.
    used = live.sum() if plan.queued else plan.lanes
    return (*progress, end + used), (entry, output)

  def body(carry: Tree) -> Tree:
    progress, log, outputs = carry
    following, (entry, output) = play_round(*progress)
    end = progress[-1]
    return following, log.write(end, entry), outputs.write(end, output)

  limits = sequences.limits
  start = sequences.state, jnp.zeros_like(limits), limits, jnp.int32(0)
  shapes = jax.eval_shape(play_round, *start)[1]
  blank: Tree = start, *(RowLog.zeros(plan.log_rows, like) for like in shapes)
  (state, lengths, _, end), log, outputs = lax.while_loop(
    lambda carry: carry[0][2].max() > 0, body, blank
  )

  entries = log.read(0, plan.log_rows)
  position = (
    jnp.full((plan.batch, plan.max_steps), plan.log_rows)
    .at[jnp.where(entries.left > 0, entries.rows, plan.batch), entries.time]
    .set(jnp.arange(plan.log_rows), mode="drop")
  )
  history = _History(log, end, position, tuple(operands))
  return Scanned(state, outputs.take(position), lengths), history


def _backward(
  plan: _Plan, saved: tuple[Tree, Tree, Sequences, _History], slopes: Scanned
) -> tuple[Tree, None, Sequences]:
  weights, shared, sequences, history = saved
  log = history.log
  output_slopes = _floats(slopes.outputs)
  # Transposing once here is cheaper than reading across rows in every round.
  transposed = [jax.tree.leaves(weights)[i].T for i, _ in history.operands]

  def undo_round(end: Array, totals: Tree) -> Tree:
    d_weights, d_state, d_memory = totals
    start = (
      log.read(end - 1, 1).round_start[0] if plan.queued else end - plan.lanes
    )
    entry = log.read(start, plan.lanes)
    rows, time = entry.rows, entry.time
    # Rows from `end` on belong to the following round.
    live = (entry.left > 0) & (jnp.arange(plan.lanes) < end - start)
    lanes = plan.gather(sequences._replace(state=None), rows, time)

    def replay(
      weights: Tree, state: Tree, memory: Tree, inputs: Tree, products: Tree
    ) -> Tree:
      again = lanes._replace(
        state=_merge(state, entry.state),
        memory=_merge(memory, lanes.memory),
        inputs=_merge(inputs, lanes.inputs),
      )
      tape = Replay(entry.kept, products, transposed)
      return _floats(plan.step(weights, shared, again, time, tape)[:2])

    varied = _floats((entry.state, lanes.memory, lanes.inputs, entry.products))
    _, pull_back = jax.vjp(replay, weights, *varied)
    incoming = (
      plan.take(d_state, rows),
      plan.take_at(output_slopes, rows, time),
    )
    by_weights, by_state, by_memory, *by_row = pull_back(
      _zeroed(live, incoming)
    )
    totals = (
      jax.tree.map(jnp.add, d_weights, by_weights),
      plan.put(d_state, rows, live, by_state),
      plan.add(d_memory, rows, by_memory),
    )
    return start, totals, by_row

  def body(carry: Tree) -> Tree:
    end, totals, d_log = carry
    start, totals, by_row = undo_round(end, totals)
    if plan.queued:
      owned = jnp.arange(plan.lanes) < end - start
      by_row = _where(owned, by_row, d_log.read(start, plan.lanes))
    return start, totals, d_log.write(start, by_row)

  totals = (
    _zeros_like(weights),
    _floats(slopes.state),
    _zeros_like(_floats(sequences.memory)),
  )
  shapes = jax.eval_shape(undo_round, history.end, totals)[-1]
  _, (d_weights, d_state, d_memory), d_log = lax.while_loop(
    lambda carry: carry[0] > 0,
    body,
    (history.end, totals, RowLog.zeros(plan.log_rows, shapes)),
  )

  def add_block(block: Array, d_leaves: list[Array]) -> list[Array]:
    factors = log.read(block * plan.block, plan.block).factors
    _, d_products = d_log.read(block * plan.block, plan.block)
    for (kernel, bias), x, slope in zip(
      history.operands, factors, d_products, strict=True
    ):
      d_leaves[kernel] += jnp.einsum("ni,no->io", x, slope)
      if bias is not None:
        d_leaves[bias] += slope.sum(0)
    return d_leaves

  blocks = -(-history.end // plan.block)
  d_leaves = lax.fori_loop(0, blocks, add_block, jax.tree.leaves(d_weights))
  d_inputs, _ = d_log.take(history.position)
  d_sequences = Sequences(None, d_state, d_memory, d_inputs)  # type: ignore[arg-type]
  return (
    jax.tree.unflatten(jax.tree.structure(weights), d_leaves),
    None,
    d_sequences,
  )


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _scan(
  plan: _Plan, weights: Tree, shared: Tree, sequences: Sequences
) -> Scanned:
  return _forward(plan, weights, shared, sequences, taped=False)[0]


def _scan_and_log(plan: _Plan, *arguments: Tree) -> tuple[Scanned, Tree]:
  scanned, log = _forward(plan, *arguments, taped=True)
  return scanned, (*arguments, log)


_scan.defvjp(_scan_and_log, _backward)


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
