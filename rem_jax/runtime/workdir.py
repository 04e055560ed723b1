"""Ties a workdir to the run that made it."""

import pathlib
from collections.abc import Collection, Mapping
from typing import Any

from rem_jax.runtime import files
from rem_jax.runtime.config import flatten
from rem_jax.runtime.errors import InputError

FORMAT_VERSION = 1


def claim(
  workdir: pathlib.Path,
  identity: Mapping[str, Any],
  may_change: Collection[str] = (),
) -> None:
  """Records a run's config and inputs, unless they belong to another run."""
  check(workdir, identity, may_change)
  record = {"format_version": FORMAT_VERSION, **identity}
  files.write_json(workdir / "config.json", record)


def check(
  workdir: pathlib.Path,
  identity: Mapping[str, Any],
  may_change: Collection[str] = (),
) -> None:
  """Refuses a workdir whose record differs, other than at `may_change`."""
  path = workdir / "config.json"
  if not path.exists():
    return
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
    if key not in may_change and value != current.get(key)
  ]
  if differences:
    raise InputError(
      f"{path} belongs to a different run. Restore these, or use another "
      f"--workdir:{''.join(differences)}"
    )
