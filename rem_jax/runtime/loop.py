"""The run loop: update, log, evaluate, save, and resume where it stopped."""

import contextlib
import dataclasses
import pathlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
import tqdm

from rem_jax.runtime.checkpoints import Checkpoints
from rem_jax.runtime.config import flatten
from rem_jax.runtime.metric_log import MetricLog
from rem_jax.runtime.results import Results

State = TypeVar("State")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
  num_steps: int
  log_every: int
  checkpoint_every: int  # Each checkpoint is evaluated first.
  best_by: tuple[str, str]  # The split and metric whose highest value is kept.


def train(
  state: State,
  update: Callable[[State, int], tuple[State, Mapping[str, jax.Array]]],
  evaluate: Callable[[State], Results],
  *,
  schedule: Schedule,
  checkpoints: Checkpoints,
  workdir: pathlib.Path,
) -> None:
  """Trains until the latest checkpoint has had `schedule.num_steps` updates.

  Args:
    state: The state before any update. A later checkpoint replaces it, so
      then its shapes suffice.
    update: Takes the state and the number of updates so far. Its metrics, which
      must include `loss`, are fetched only when they are logged.
    evaluate: Scores a state.
    schedule: When to do what.
    checkpoints: Where states are saved.
    workdir: Where logs are written.
  """
  done = checkpoints.latest_step() or 0
  if done >= schedule.num_steps:
    return
  if done:
    print(f"Resuming from step {done}.", flush=True)
    state = checkpoints.restore(done, state)

  log = MetricLog(workdir, done)
  bar = tqdm.tqdm(
    initial=done, total=schedule.num_steps, unit="step", disable=None
  )
  with contextlib.closing(log), bar:
    pending, since = [], time.perf_counter()
    for step in range(done + 1, schedule.num_steps + 1):
      state, metrics = update(state, step - 1)
      pending.append(metrics)
      bar.update()
      saving = (
        step % schedule.checkpoint_every == 0 or step == schedule.num_steps
      )
      if step % schedule.log_every and not saving:
        continue
      row = _finite_means(pending, step)
      row["seconds_per_step"] = (time.perf_counter() - since) / len(pending)
      bar.set_postfix(loss=f"{row['loss']:.3f}", refresh=False)
      if saving:
        results = evaluate(state)
        row |= {k.replace(".", "/"): v for k, v in flatten(results)}
      log.write(step, row)
      if saving:
        split, metric = schedule.best_by
        checkpoints.save(step, state, results[split][metric])
        scores = ", ".join(f"{s} {m[metric]:.3f}" for s, m in results.items())
        with bar.external_write_mode():
          print(
            f"step {step}: loss {row['loss']:.3f}; {metric}: {scores}",
            flush=True,
          )
      pending, since = [], time.perf_counter()


def _finite_means(
  pending: Sequence[Mapping[str, Any]], step: int
) -> dict[str, float]:
  fetched = jax.device_get(pending)
  means = {k: float(np.mean([m[k] for m in fetched])) for k in fetched[0]}
  for name, value in means.items():
    if not np.isfinite(value):
      raise FloatingPointError(
        f"{name} became {value} by step {step}, so training stopped without "
        "saving. Try a lower learning rate, in a new workdir."
      )
  return means
