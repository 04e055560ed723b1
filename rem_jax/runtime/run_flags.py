"""The flags of the commands that train."""

import os
import pathlib

from absl import flags

from rem_jax.runtime import cli
from rem_jax.runtime.errors import InputError

# So that --help lists them under the command that defines them.
flags.disclaim_key_flags()


def define_data_dir() -> flags.FlagHolder:
  return flags.DEFINE_string(
    "data_dir",
    os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets"),
    "Where datasets, feature stores and compiled code are kept.",
  )


def compilation_cache(data_dir: flags.FlagHolder) -> pathlib.Path:
  return cli.local_path(data_dir) / "rem_jax" / "compiled"


class RunFlags:
  """Defines the flags that say where a run's inputs and outputs are."""

  def __init__(self) -> None:
    self.overrides: dict[str, str] = {}  # For `cli.run` to fill.
    self._workdir = flags.DEFINE_string(
      "workdir", None, "Where checkpoints, logs and results go.", required=True
    )
    self._source_dir = flags.DEFINE_string(
      "source_dir", None, "The raw files. Without it, they are downloaded."
    )
    self._data_dir = define_data_dir()
    self._tfds = flags.DEFINE_bool(
      "tfds", True, "With --notfds, read --source_dir directly, without TFDS."
    )

  @property
  def workdir(self) -> pathlib.Path:
    return cli.local_path(self._workdir)

  @property
  def data_dir(self) -> pathlib.Path:
    return cli.local_path(self._data_dir)

  @property
  def compilation_cache(self) -> pathlib.Path:
    return compilation_cache(self._data_dir)

  @property
  def tfds(self) -> bool:
    return self._tfds.value

  @property
  def source_dir(self) -> pathlib.Path | None:
    """The user's folder, or None if the files are to be downloaded."""
    if not self._source_dir.value:
      if not self.tfds:
        raise InputError("--notfds needs --source_dir")
      return None
    folder = cli.local_path(self._source_dir)
    if not folder.is_dir():
      raise InputError(f"{folder}: no such source folder")
    return folder


class MainFlags(RunFlags):
  """Also defines --config and --mode."""

  def __init__(self, example_configs: str):
    super().__init__()
    self.config = flags.DEFINE_string(
      "config",
      None,
      f"A name such as {example_configs}, a Python file, or a config.json.",
      required=True,
    )
    self.mode = flags.DEFINE_enum(
      "mode", "train", ["train", "eval"], "`eval` only scores the workdir."
    )
