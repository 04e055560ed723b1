"""Times the library's work at the published sizes, on random features.

python -m rem_jax.bench --source_dir=DIR --only=ilrl_update
"""

import dataclasses
import json
import pathlib
import tempfile
from typing import Any

from absl import flags

from rem_jax.runtime import cli
from rem_jax.runtime.errors import InputError

_SOURCE_DIR = flags.DEFINE_string(
  "source_dir", None, "R2R's raw files. Without it, houses are generated."
)
_ONLY = flags.DEFINE_string("only", None, "The one benchmark to run.")
_JSON = flags.DEFINE_bool("json", False, "Print JSON.")
_REPEATS = flags.DEFINE_integer(
  "repeats", None, "Timed calls: 20, or 5 for BERT.", lower_bound=1
)
_MEAN_STEPS = flags.DEFINE_float(
  "mean_steps", None, "Mean decisions of a sampled episode: 9.3, or 7 for BERT."
)
_LONGEST_STEPS = flags.DEFINE_integer(
  "longest_steps", None, "Those of the longest one: 22, or 15 for BERT.", 2
)
_PROFILE_DIR = flags.DEFINE_string(
  "profile_dir", None, "Where to write a JAX profiler trace."
)


def main(_: list[str]) -> None:
  # Imported here, so that --help and mistyped flags answer at once.
  from rem_jax import benchmarks, datasets
  from rem_jax.data import houses
  from rem_jax.runtime import startup

  names = [_ONLY.value] if _ONLY.value else list(benchmarks.BENCHMARKS)
  if names[0] not in benchmarks.BENCHMARKS:
    raise InputError(
      f"--only={names[0]}: choose from {', '.join(benchmarks.BENCHMARKS)}"
    )
  flagged: dict[str, Any] = {
    flag.name: flag.value
    for flag in (_MEAN_STEPS, _LONGEST_STEPS, _REPEATS, _PROFILE_DIR)
    if flag.value is not None
  }
  workloads = {
    name: dataclasses.replace(benchmarks.BENCHMARKS[name], **flagged)
    for name in names
  }
  startup.prepare()
  if _SOURCE_DIR.value:
    corpus = datasets.read(cli.local_path(_SOURCE_DIR), alignment=None)
  else:
    with tempfile.TemporaryDirectory() as folder:
      houses.write_houses(pathlib.Path(folder))
      corpus = datasets.read(pathlib.Path(folder), alignment=None)

  graphs = {"graphs": _SOURCE_DIR.value or "generated houses"}
  figures = {
    name: workload.measure(corpus) | graphs
    for name, workload in workloads.items()
  }
  if _JSON.value:
    print(json.dumps(figures))
    return
  for name, values in figures.items():
    print(name)
    for key, value in values.items():
      print(f"  {key:16} {value:{'' if isinstance(value, str) else '.4g'}}")


if __name__ == "__main__":
  cli.run(main)
