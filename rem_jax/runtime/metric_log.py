"""Writes training curves to `metrics.jsonl` and TensorBoard."""

import json
import pathlib
from collections.abc import Mapping

from rem_jax.runtime import files


class MetricLog:
  """Writes each row of metrics to both places."""

  def __init__(self, workdir: pathlib.Path, resumed_step: int):
    """Opens the logs, dropping rows of steps that will be run again."""
    # Imported only to train: where PyTorch is installed, it imports that too.
    import tensorboardX

    self._path = workdir / "metrics.jsonl"
    old = self._path.read_bytes() if self._path.exists() else b""
    # A kill may leave an unfinished line after the last line break.
    lines = old.split(b"\n")[:-1]
    kept = [line for line in lines if json.loads(line)["step"] <= resumed_step]
    files.write_bytes(self._path, b"".join(line + b"\n" for line in kept))
    self._board = tensorboardX.SummaryWriter(
      str(workdir / "tensorboard"), purge_step=resumed_step + 1
    )

  def write(self, step: int, metrics: Mapping[str, float]) -> None:
    with self._path.open("a") as file:
      file.write(json.dumps({"step": step, **metrics}) + "\n")
    for name, value in metrics.items():
      self._board.add_scalar(name, value, step)

  def close(self) -> None:
    self._board.close()
