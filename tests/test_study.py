"""The navigation study: its plan, its runs and its report."""

import shutil

import numpy as np
import pytest

from rem_jax.studies import plan, report, runs
from rem_jax.sweeping.records import ByHouse, Record
from tests.helpers import assert_refused, command, read

TINY = {
  "seed": 7,
  "num_steps": 2,
  "batch_size": 2,
  "features.path": "features.tsv",
}


def study(houses_dir, folder, *flags):
  return command(
    "study",
    *(f"--workdir={folder}", f"--data_dir={folder.parent}", "--notfds"),
    *(f"--source_dir={houses_dir}", "--seeds=1", "--jobs=1", *flags),
    *(f"--config.{key}={value}" for key, value in TINY.items()),
  )


def test_every_arm_is_in_a_part_and_has_its_own_settings(tmp_path):
  needed = runs.Layout(tmp_path, {"batch_size": "3"}, 1).needed(plan.PARTS)
  assert {run.settings.batch_size for run in needed} == {3}
  arms = [run for run in needed if run.program == ("rem_jax.main",)]
  assert (
    len({repr(run.settings) for run in arms}) == len(plan.ARMS) == len(arms)
  )
  names = [run.name for run in needed]
  for run in needed:
    assert not run.after or names.index(run.after) < names.index(run.name)


def test_parts_run_in_the_order_given_with_an_arms_seeds_together(tmp_path):
  needed = runs.Layout(tmp_path, {}, 2).needed(["precision", "modes"])
  assert [run.name for run in needed] == [
    f"{arm}/seed{seed}"
    for arm in ("online", "bfloat16", "off", "paper")
    for seed in (1, 2)
  ]


def test_single_settings_and_the_speaker_can_be_chosen(tmp_path):
  def chosen(*names):
    return [run.name for run in runs.Layout(tmp_path, {}, 1).needed(names)]

  speaking = ["speaker/seed1", "judge/seed1"]
  assert len(plan.CHOICES) == len(plan.PARTS) + len(plan.ARMS) + 1
  assert chosen("fixed", "speaker") == ["fixed/seed1", *speaking]
  assert chosen("back_translation_7022") == [
    *speaking,
    "back_translation_7022/seed1",
  ]


def test_the_report_tells_gains_from_noise_and_says_what_is_missing(tmp_path):
  luck = np.random.default_rng(0).random((3, 30)) / 10

  def arm(level, seeds=range(3)):
    def record(seed):
      means = dict.fromkeys(("success", "spl", "ndtw"), level + luck[seed])
      split = ByHouse([*map(str, range(30))], [*range(1, 31)], means)
      return Record(1, {}, "cpu", 1, {"val_seen": split, "val_unseen": split})

    return {seed: record(seed) for seed in seeds}

  finished = {
    "off": arm(0.5),
    "paper": arm(0.4),
    "online": arm(0.6, [2]),
    "templates_7022": arm(0.5),
    "online_0_views": arm(0.5),
  }
  lines = report.write(finished, range(3), tmp_path).splitlines()
  for label, cells in [
    ("| The paper's |", ["-10.0 [-10.0, -10.0] worse", "58.2, 48.6, 44.8"]),
    ("| Online |", ["1 of 3", "+10.0 [+10.0, +10.0] holds"]),
    ("| 7,022 templated", ["+0.0", "noise"]),
    ("| 7,022 back-translated", ["missing"]),
    ("These parts were not run", ["`r4r`"]),
  ]:
    row = next(line for line in lines if line.startswith(label))
    assert all(cell in row for cell in cells), row
  assert len(list(tmp_path.glob("*.png"))) == 2


def test_it_goes_on_elsewhere_from_its_records_alone(houses_dir, tmp_path):
  here, there = tmp_path / "here", tmp_path / "there"
  flags = "--only=follower", "--config.agent.hidden_width=4"
  result = study(houses_dir, here, *flags)
  assert result.returncode == 0, result.stderr
  text = (here / "report.md").read_text()
  assert "seeds 7," in text
  for label, arm in ("No mixing", "off"), ("Online", "online"):
    scores = read(here / f"runs/follower_{arm}/seed7/results.json")
    seen, unseen = (100 * split["success"] for split in scores.values())
    assert f"| {label} | 1 | {seen:.1f} | {unseen:.1f} |" in text
    assert f"| {100 * scores['val_unseen']['ndtw']:.1f} |" in text

  shutil.copytree(here / "finished", there / "finished")
  assert study(houses_dir, there, *flags).stdout.strip() == text.strip()


@pytest.mark.soak
def test_back_translation_gets_a_speaker_and_a_judge(houses_dir, tmp_path):
  result = study(houses_dir, tmp_path / "study", "--only=figure7")
  assert result.returncode == 0, result.stderr
  assert "Can the speaker be followed?" in result.stdout
  assert "missing" not in result.stdout

  for path in (tmp_path / "study/finished/spoken").glob("train_*.json"):
    path.unlink()
  again = study(houses_dir, tmp_path / "study", "--minutes=0")
  assert "| 7,022 back-translated | 1 |" in again.stdout, again.stderr


def test_a_users_report_is_not_overwritten(tmp_path):
  (tmp_path / "report.md").write_text("# My thesis")
  result = command("study", f"--workdir={tmp_path}")
  assert_refused(result, "would overwrite report.md")
  assert [path.name for path in tmp_path.iterdir()] == ["report.md"]


def test_a_wrong_part_is_refused(tmp_path):
  result = command("study", f"--workdir={tmp_path}", "--only=table5")
  assert_refused(result, "--only: choose from")
