"""Finishes a list of runs, and leaves a small record of each."""

import dataclasses
import functools
import pathlib
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rem_jax import settings as settings_lib
from rem_jax.data.episodes import Corpus
from rem_jax.run import inputs
from rem_jax.run.locations import Locations
from rem_jax.runtime import identity, jobs
from rem_jax.runtime.cli import config as config_lib
from rem_jax.runtime.errors import InputError
from rem_jax.runtime.io import files, gcs, storage
from rem_jax.settings import Settings
from rem_jax.sweeping import records
from rem_jax.sweeping.records import Record

# These paths differ between machines, so their contents are compared instead.
_PATHS = r"features\.path", r"augmented\.path"


class Run(NamedTuple):
  """One seed of one setting.

  Attributes:
    name: For the user.
    config: As --config takes it.
    keys: Values as typed, by dotted key.
    settings: What those two make.
    folder: Its workdir.
    record: The file which says that it is finished.
    after: The name of a run that makes a file for it.
    program: The module to run, and flags of its own.
    navigates: Whether it writes trajectories.
  """

  name: str
  config: str
  keys: Mapping[str, str]
  settings: Settings
  folder: pathlib.Path
  record: pathlib.Path
  after: str | None = None
  program: tuple[str, ...] = ("rem_jax.main",)
  navigates: bool = True


def configure(
  config: str, keys: Mapping[str, Any]
) -> tuple[dict[str, str], Settings]:
  """Returns those of the keys that have an effect, as typed, and the result."""

  def settings(typed: Mapping[str, str]) -> Settings:
    loaded = config_lib.load(config, "rem_jax.configs", typed)
    return settings_lib.validate(loaded)

  typed = {key: str(value) for key, value in keys.items()}
  idle = re.compile("|".join(settings(typed).idle_keys())).fullmatch
  typed = {key: text for key, text in typed.items() if not idle(key)}
  return typed, settings(typed)


class _Data(NamedTuple):
  corpus: Corpus
  digests: dict[str, str]


class Runner:
  def __init__(self, where: Locations):
    self._where = where
    self._loaded: dict[tuple[Any, ...], _Data] = {}

  def pending(self, runs: Iterable[Run]) -> list[jobs.Job]:
    """Returns a job for each run that is not finished."""
    return [self._job(run) for run in runs if not self.finished(run)]

  def finished(self, run: Run) -> Record | None:
    """Returns a run's record. Refuses one that another run would replace."""
    if not run.record.exists():
      return None
    record = records.read(run.record)
    stored = dict(config_lib.flatten(record.identity))
    patterns = "|".join([*_PATHS, *run.settings.idle_keys()])
    free = re.compile(rf"config\.({patterns})").fullmatch
    differences = identity.differences(
      stored, run.settings, self._digests(run), lambda key: not free(key)
    )
    if not differences:
      return record
    if (run.folder / identity.FILE).exists():
      return None  # Training resumes it, or says why it cannot.
    raise InputError(
      f"{run.record} belongs to a different run. Restore these, delete that "
      "file, or use another --workdir:\n  " + "\n  ".join(differences)
    )

  def _job(self, run: Run) -> jobs.Job:
    if self._where.tfds:
      self._data(run.settings)  # So that jobs do not all build the dataset.
    command = [sys.executable, "-m", *run.program, f"--config={run.config}"]
    command += [f"--workdir={run.folder}", *self._where.flags()]
    command += [f"--config.{key}={text}" for key, text in run.keys.items()]
    log = run.folder.with_name(f"{run.folder.name}.log")
    finish = functools.partial(self._finish, run)
    return jobs.Job(run.name, command, log, finish, run.after)

  def _finish(self, run: Run, effort: jobs.Effort) -> None:
    corpus = self._data(run.settings).corpus
    record = Record(
      records.FORMAT_VERSION,
      identity.of(run.settings, **self._digests(run)),
      *effort,
      records.score(run.folder, corpus) if run.navigates else {},
    )
    files.write_json(run.record, record, indent=0)

  def _digests(self, run: Run) -> dict[str, str]:
    digests = self._data(run.settings).digests
    # A file that another run makes is large, and need not travel with records.
    if run.after or not (name := run.settings.augmented.path):
      return digests
    path = gcs.local_copy(storage.locate(name))
    return digests | {"augmented": files.digest([path])}

  def _data(self, settings: Settings) -> _Data:
    # The files that are read depend only on whether a run mixes at all.
    mode: Any = "off" if settings.mixup.mode == "off" else "online"
    features = dataclasses.replace(settings.features, blind=False)
    if (key := (settings.dataset, features, mode)) not in self._loaded:
      mixup = settings_lib.Mixup(mode=mode)
      plain = dataclasses.replace(settings, mixup=mixup)
      _, _, corpus, store = inputs.load(plain, self._where)
      digests = {"dataset": corpus.digest, "features": store.digest}
      self._loaded[key] = _Data(corpus, digests)
    return self._loaded[key]
