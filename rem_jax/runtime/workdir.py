"""Ties a workdir to the run that made it."""

import pathlib
from collections.abc import Callable, Iterable, Mapping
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


def read_record(
  workdir: pathlib.Path, subfolders: Iterable[str] = ()
) -> dict[str, Any] | None:
  """Returns what `record` stored, by dotted key, or None for a free folder."""
  path = workdir / "config.json"
  if not path.exists():
    for name in (*_OUTPUTS, *subfolders):
      if (workdir / name).exists():
        raise InputError(
          f"{workdir} has no config.json, so it is not a run, but training "
          f"would overwrite its {name}; use another --workdir"
        )
    return None
  stored = dict(flatten(files.read_json(path, dict)))
  version = stored.pop("format_version", None)
  if version != FORMAT_VERSION:
    raise InputError(
      f"{path}: workdir format {version}, but this release reads "
      f"{FORMAT_VERSION}; use a newer release or another --workdir"
    )
  return stored


def check_same(
  workdir: pathlib.Path,
  stored: Mapping[str, Any],
  identity: Mapping[str, Any],
  must_match: Callable[[str], object],
) -> None:
  """Refuses a run that differs from the workdir's in a key that matters."""
  current = dict(flatten(identity))
  differences = [
    f"\n  {key}: {value!r} there, {current.get(key)!r} now"
    for key, value in stored.items()
    if must_match(key) and value != current.get(key)
  ]
  if differences:
    raise InputError(
      f"{workdir / 'config.json'} belongs to a different run. Restore these, "
      f"or use another --workdir:{''.join(differences)}"
    )
