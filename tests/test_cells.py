"""Each agent on each benchmark, with and without REM, by its config alone."""

import math

import pytest

from tests.helpers import command, read

_LSTM = {"word_width": 4, "hidden_width": 8, "angle_copies": 1}
SMALL = {
  "ilrl": {f"agent.{key}": value for key, value in _LSTM.items()},
  "envdrop": {
    f"{model}.{key}": value
    for model in ("agent", "speaker")
    for key, value in _LSTM.items()
  },
  "vlnbert": {
    "pretrained": "",
    "agent.width": 8,
    "agent.heads": 2,
    "agent.feedforward_width": 8,
    "agent.language_layers": 1,
    "agent.step_layers": 1,
  },
}


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
  return tmp_path_factory.mktemp("data")


@pytest.mark.parametrize("mode", ["paper", "off"])
@pytest.mark.parametrize("benchmark", ["r2r", "r4r"])
@pytest.mark.parametrize("method", SMALL)
def test_it_trains_and_evaluates(
  joinable_dir, data_dir, tmp_path, method, benchmark, mode
):
  keys = SMALL[method] | {
    "dataset": {"r2r": "rem_houses", "r4r": "rem_houses_r4r"}[benchmark],
    "features.path": "features.tsv",
    "mixup.mode": mode,
    "num_steps": 2,
    "batch_size": 4,
  }
  result = command(
    "main",
    f"--config={benchmark}_{method}",
    *(f"--config.{key}={value}" for key, value in keys.items()),
    f"--source_dir={joinable_dir}",
    f"--data_dir={data_dir}",
    f"--workdir={tmp_path}",
    quick_compile=True,
  )
  assert result.returncode == 0, result.stderr
  assert (" and 0 mixed" in result.stdout) == (mode == "off")
  assert "Scoring the checkpoint of step 2" in result.stdout
  scores = read(tmp_path / "results.json")["val_unseen"]
  assert all(map(math.isfinite, scores.values()))
  assert scores["ndtw"] > 0
