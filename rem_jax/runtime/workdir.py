"""Ties a workdir to the run that made it."""

import pathlib
from collections.abc import Callable, Mapping
from typing import Any

from rem_jax.runtime import files
from rem_jax.runtime.config import flatten
from rem_jax.runtime.errors import InputError

FORMAT_VERSION = 1

_OUTPUTS = (
  "checkpoints",
  "controls.json",
  "metrics.jsonl",
  "predictions",
  "results.json",
  "vocab.txt",
)


def record(workdir: pathlib.Path, identity: Mapping[str, Any]) -> None:
  """Stores a run's config and the digests of its inputs."""
  content = {"format_version": FORMAT_VERSION, **identity}
  files.write_json(workdir / "config.json", content)


def holds_run(
  workdir: pathlib.Path,
  identity: Mapping[str, Any],
  must_match: Callable[[str], bool],
) -> bool:
  """Whether this run has used the workdir. Refuses one that another run has.

  Args:
    workdir: The folder, which need not exist.
    identity: What `record` would store.
    must_match: Given a dotted key, whether a difference there matters.
  """
  path = workdir / "config.json"
  if not path.exists():
    for name in _OUTPUTS:
      if (workdir / name).exists():
        raise InputError(
          f"{workdir} has no config.json, so it is not a run, but training "
          f"would overwrite its {name}; use another --workdir"
        )
    return False
  stored = dict(flatten(files.read_json(path, dict)))
  version = stored.pop("format_version", None)
  if version != FORMAT_VERSION:
    raise InputError(
      f"{path}: workdir format {version}, but this release reads "
      f"{FORMAT_VERSION}; use a newer release or another --workdir"
    )
  current = dict(flatten(identity))
  # A key added by a later release is absent from older workdirs.
  differences = [
    f"\n  {key}: {value!r} there, {current.get(key)!r} now"
    for key, value in stored.items()
    if must_match(key) and value != current.get(key)
  ]
  if differences:
    raise InputError(
      f"{path} belongs to a different run. Restore these, or use another "
      f"--workdir:{''.join(differences)}"
    )
  return True
