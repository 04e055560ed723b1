"""Lays the study's arms out as runs in its folder."""

import pathlib
from collections.abc import Iterable, Mapping

from rem_jax.studies import plan
from rem_jax.studies.plan import Arm
from rem_jax.sweeping.runner import Run, configure

RECORDS = "finished"  # All that the report and a later command need.
SPEAKER, JUDGE = "speaker", "judge"


def spoken_folder(workdir: pathlib.Path) -> pathlib.Path:
  return workdir / RECORDS / "spoken"


class Layout:
  """`overrides` apply to every run. Its `seed` is that of each first run."""

  def __init__(
    self, workdir: pathlib.Path, overrides: Mapping[str, str], count: int
  ):
    self._workdir, self._overrides = workdir, overrides
    _, settings = configure(plan.ARMS["off"].config, {"seed": 1, **overrides})
    self.seeds = range(settings.seed, settings.seed + count)

  def of(self, name: str) -> list[Run]:
    return [self._run(name, plan.ARMS[name], seed) for seed in self.seeds]

  def recorded(self) -> list[str]:
    """Lists the arms of which some run has finished."""
    return [
      arm for arm in plan.ARMS if (self._workdir / RECORDS / arm).exists()
    ]

  def needed(self, choices: Iterable[str]) -> list[Run]:
    """Lists each run once, with an arm's seeds together."""
    runs: dict[str, Run] = {}
    for choice in choices:
      own = [run for name in plan.CHOICES[choice] for run in self.of(name)]
      if choice == SPEAKER or any(run.after for run in own):
        own = [*self._speaking(), *own]
      runs |= {run.name: run for run in own}
    return list(runs.values())

  def _speaking(self) -> tuple[Run, Run]:
    def program(role: str) -> tuple[str, ...]:
      folder = spoken_folder(self._workdir)
      return "rem_jax.studies.speaking", f"--role={role}", f"--spoken={folder}"

    speaker = self._run(SPEAKER, plan.SPEAKER, self.seeds[0])
    judge = self._run(JUDGE, plan.ARMS["off"], self.seeds[0])
    return (
      speaker._replace(program=program(SPEAKER), navigates=False),
      judge._replace(program=program(JUDGE), after=speaker.name),
    )

  def _run(self, arm_name: str, arm: Arm, seed: int) -> Run:
    keys = arm.all_keys | {"mixup.seed": seed}
    after = None
    if arm.spoken:
      after = f"{SPEAKER}/seed{self.seeds[0]}"
      folder = spoken_folder(self._workdir)
      keys["augmented.path"] = folder / f"train_{arm.spoken}.json"
    name = f"{arm_name}/seed{seed}"
    return Run(
      name,
      arm.config,
      *configure(arm.config, {**keys, **self._overrides, "seed": seed}),
      self._workdir / "runs" / name,
      self._workdir / RECORDS / f"{name}.json",
      after,
    )
