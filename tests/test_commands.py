"""The commands, run as users run them."""

import json

import pytest

from rem_jax.world import metrics
from tests.helpers import assert_refused, command, edit_json, read, rows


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


def test_resuming_ends_where_an_unbroken_run_does(main, trained, tmp_path):
  assert main(tmp_path, "--config.num_steps=20").returncode == 0
  assert "Resuming from step 20" in main(tmp_path, "--notfds").stdout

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
