"""Keeps a run's latest checkpoint and its best one, with Orbax."""

import pathlib
from typing import Any

import jax
import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as policies

from rem_jax.runtime.errors import InputError


class Checkpoints:
  """Saves in the background; `close` waits for the last save."""

  def __init__(self, workdir: pathlib.Path, *, writing: bool = True):
    def score(metrics: dict[str, float]) -> float:
      return metrics["score"]

    keep = [policies.LatestN(1), policies.BestN(get_metric_fn=score, n=1)]
    self._manager = ocp.CheckpointManager(
      workdir.resolve() / "checkpoints",
      options=ocp.CheckpointManagerOptions(
        best_fn=score,
        preservation_policy=policies.AnyPreservationPolicy(keep),
        # A reader must leave a live run's unfinished save alone.
        cleanup_tmp_directories=writing,
      ),
    )

  def latest_step(self) -> int | None:
    return self._manager.latest_step()

  def best_step(self) -> int | None:
    return self._manager.best_step()

  def save(self, step: int, state: Any, score: float) -> None:
    arrays = ocp.args.StandardSave(_by_name(state))
    self._manager.save(step, args=arrays, metrics={"score": score}, force=True)

  def restore(self, step: int, like: Any) -> Any:
    """Returns the saved state, with the structure and devices of `like`."""
    self._manager.wait_until_finished()
    target = _by_name(like)
    try:
      saved = self._manager.restore(step, args=ocp.args.StandardRestore(target))
    except Exception as error:  # Orbax wraps read failures in plain Exception.
      raise InputError(
        f"{self._manager.directory / str(step)}: cannot restore: {error}"
      ) from error
    return jax.tree.unflatten(jax.tree.structure(like), map(saved.get, target))

  def close(self) -> None:
    self._manager.close()


def _by_name(state: Any) -> dict[str, jax.Array]:
  """Flattens a state, so that files depend on its names but not its classes."""
  return {
    jax.tree_util.keystr(path, simple=True, separator="."): leaf
    for path, leaf in jax.tree.leaves_with_path(state)
  }
