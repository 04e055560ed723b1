"""The commands, run as users run them."""

import dataclasses
import json
import subprocess
import sys

import pytest

from rem_jax import benchmarks, settings
from rem_jax.agents.follower import FollowerSpec
from rem_jax.world import metrics
from tests.helpers import edit_json


def command(module, *arguments, cwd=None):
  return subprocess.run(
    [sys.executable, "-m", f"rem_jax.{module}", *map(str, arguments)],
    capture_output=True,
    text=True,
    cwd=cwd,
  )


def assert_refused(result, *messages):
  assert result.returncode == 1
  assert "Traceback" not in result.stderr
  for message in messages:
    assert message in result.stderr


def read(path):
  return json.loads(path.read_text())


@pytest.fixture(scope="module")
def main(houses_dir, tmp_path_factory):
  folder = tmp_path_factory.mktemp("elsewhere")

  def run(workdir, *arguments):
    return command(
      "main",
      "--config.batch_size=8",
      "--config=demo",
      f"--source_dir={houses_dir}",
      f"--workdir={workdir}",
      "--data_dir=data",
      "--config.num_steps=30",
      "--config.checkpoint_every=10",
      "--config.optimizer.decay_share=0",
      *arguments,
      cwd=folder,
    )

  return run


@pytest.fixture(scope="module")
def trained(main, tmp_path_factory):
  workdir = tmp_path_factory.mktemp("my run")
  result = main(workdir)
  assert result.returncode == 0, result.stderr
  assert "checkpoint of step 30, the last one" in result.stdout
  assert result.stdout.splitlines()[-1].startswith("val_unseen")
  return workdir


def test_the_demo_learns_to_follow_instructions(tmp_path):
  flags = "--config=demo", "--config.num_steps=400", f"--data_dir={tmp_path}"
  result = command("main", *flags, f"--workdir={tmp_path / 'run'}")
  assert result.returncode == 0, result.stderr
  assert read(tmp_path / "run/results.json")["val_unseen"]["success"] > 0.6
  controls = read(tmp_path / "run/controls.json")
  assert controls["random agent"]["success"] < 0.3
  assert controls["shuffled instructions"]["success"] < 0.3


def test_resuming_ends_where_an_unbroken_run_does(main, trained, tmp_path):
  assert main(tmp_path, "--config.num_steps=20").returncode == 0
  assert "Resuming from step 20" in main(tmp_path, "--notfds").stdout

  def rows(workdir):
    lines = (workdir / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) | {"seconds_per_step": 0} for line in lines]

  assert rows(tmp_path) == rows(trained)
  assert read(tmp_path / "results.json") == read(trained / "results.json")


def test_eval_and_score_repeat_the_results(main, trained, houses_dir):
  results = read(trained / "results.json")
  assert tuple(results["val_unseen"]) == metrics.NAMES
  (trained / "results.json").unlink()
  assert main(trained, "--mode=eval", "--config.seed=5").returncode == 0
  assert read(trained / "results.json") == results
  for split in results:
    flags = f"--source_dir={houses_dir}", f"--split={split}", "--json"
    scored = command("score", *flags, trained / f"predictions/{split}.json")
    assert json.loads(scored.stdout) == pytest.approx(results[split])


def test_a_workdir_refuses_another_run(main, trained):
  before = (trained / "config.json").read_text()
  result = main(trained, "--config.mixup.mode=off")
  assert_refused(result, "config.mixup.mode: 'paper' there, 'off' now")
  assert (trained / "config.json").read_text() == before


def test_bad_input_stops_before_training(main, houses_dir, tmp_path):
  lines = (houses_dir / "features.tsv").read_text().splitlines(keepends=True)
  (tmp_path / "few.tsv").write_text("".join(lines[1:]))
  for flag, message in [
    (f"--features={tmp_path}/few.tsv", "few.tsv: no features for viewpoint"),
    ("--config.num_stpes=1", "did you mean num_steps?"),
    (
      "--config.objective.step_cap=3",
      "decisions, but config.objective.step_cap",
    ),
    ("--source_dir=nowhere", "nowhere: no such source folder"),
    ("--mode=eval", "holds no run to evaluate"),
  ]:
    assert_refused(main(tmp_path / "run", flag), message)
  assert not (tmp_path / "run").exists()


def jump(predictions):
  start = predictions[0]["trajectory"][0]
  predictions[0]["trajectory"] = [start, [start[0][:-2] + "99", 0, 0]]


@pytest.mark.parametrize(
  ("change", "message"),
  [
    (list.pop, "is missing"),
    (lambda p: p.append(p[0]), "is listed twice"),
    (lambda p: p[0].update(instr_id="x"), "instruction x is not in this split"),
    (lambda p: p[0].update(trajectory=[["x", 0, 0]]), "starts at x"),
    (jump, "has no included viewpoint"),
  ],
)
def test_score_refuses(trained, houses_dir, tmp_path, change, message):
  path = tmp_path / "p.json"
  path.write_bytes((trained / "predictions/val_seen.json").read_bytes())
  edit_json(path, change)
  result = command(
    "score", f"--source_dir={houses_dir}", "--split=val_seen", path
  )
  assert_refused(result, "p.json: instruction", message)


def test_the_benchmark_walks_as_far_as_it_says(corpus):
  lengths = benchmarks.Workload().sampled_lengths()
  assert (round(sum(lengths) / 64, 1), max(lengths)) == (9.3, 22)
  same_path = [e for e in corpus.splits["train"] if len(e.path) == 5]
  workload = benchmarks.Workload(
    settings=settings.Settings(
      batch_size=8,
      agent=FollowerSpec(word_width=4, hidden_width=4),
      mixup=settings.Mixup(mode="off"),
    ),
    image_width=4,
    repeats=1,
  )
  corpus = dataclasses.replace(
    corpus, splits=corpus.splits | {"train": same_path}
  )
  figures = benchmarks.ilrl_update(corpus, workload)
  assert figures["live_steps"] == 8 * 5 + sum(workload.sampled_lengths())
