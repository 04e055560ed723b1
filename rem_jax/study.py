"""Measures what REM brings: the paper's Tables 3 and 4, Figure 7, and more.

  python -m rem_jax.study --workdir=runs/study

It writes report.md and its plots. Running the same command again resumes.
--config.KEY=VALUE applies to every run, and --config.seed is the first seed.
"""

from absl import flags

from rem_jax.runtime.cli import commands
from rem_jax.runtime.cli.run_flags import SweepFlags
from rem_jax.runtime.errors import InputError
from rem_jax.studies import plan

_FLAGS = SweepFlags()
_ONLY = flags.DEFINE_list(
  "only",
  [],
  f"The parts to run, in order. Some of {', '.join(plan.PARTS)}. It also takes "
  "single settings, such as templates_7022, and speaker.",
)
_SEEDS = flags.DEFINE_integer("seeds", 3, "Runs of each setting.", 1, 100)


def main(_: list[str]) -> None:
  parts, workdir = _ONLY.value or list(plan.PARTS), _FLAGS.local_workdir
  if not set(parts) <= set(plan.CHOICES):
    raise InputError(f"--only: choose from {', '.join(plan.CHOICES)}")
  # Imported here, so that --help and mistyped flags answer at once.
  from rem_jax.run.locations import Locations
  from rem_jax.runtime import jobs
  from rem_jax.runtime.cli import config
  from rem_jax.runtime.io import files
  from rem_jax.studies import alignment, report, runs
  from rem_jax.sweeping.runner import Runner

  report.check_free(workdir)
  where = Locations(_FLAGS.data_dir, _FLAGS.source_dir, tfds=_FLAGS.tfds)
  layout = runs.Layout(workdir, _FLAGS.overrides, _SEEDS.value)
  needed, runner = layout.needed(parts), Runner(where)
  config.refuse_idle_in_all(_FLAGS.overrides, [run.settings for run in needed])
  minutes, agreement = _FLAGS.minutes.value, report.agreement_path(workdir)
  outcome = jobs.run(
    runner.pending(needed), workdir, _FLAGS.jobs.value, minutes
  )
  if "alignment" in parts and not (outcome.left or agreement.exists()):
    files.write_bytes(agreement, alignment.measure(where).encode())
  study = {
    arm: {
      run.settings.seed: record
      for run in layout.of(arm)
      if (record := runner.finished(run))
    }
    for arm in layout.recorded()
  }
  print(f"\n{report.write(study, layout.seeds, workdir)}")
  outcome.check()


if __name__ == "__main__":
  commands.run(main, overrides=_FLAGS.overrides)
