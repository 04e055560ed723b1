"""Each agent on each benchmark, with and without REM, by its config alone."""

import math

import pytest

from rem_jax import datasets, runs, settings
from rem_jax.runtime import config
from tests.helpers import read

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


@pytest.fixture(scope="module", params=["r2r", "r4r"])
def benchmark(request, joinable_dir):
  return request.param, datasets.read(joinable_dir, "fgr2r", request.param)


@pytest.mark.parametrize("mode", ["paper", "off"])
@pytest.mark.parametrize("method", SMALL)
def test_it_trains_and_evaluates(
  benchmark, store, tmp_path, capsys, method, mode
):
  name, corpus = benchmark
  keys = SMALL[method] | {"mixup.mode": mode, "num_steps": 2, "batch_size": 4}
  overrides = {key: str(value) for key, value in keys.items()}
  chosen = config.load(f"{name}_{method}", "rem_jax.configs", overrides)
  assert datasets.DATASETS[chosen.dataset].benchmark == name
  runs.run(settings.validate(chosen), corpus, store, tmp_path)
  printed = capsys.readouterr().out
  assert (" and 0 mixed" in printed) == (mode == "off")
  assert "Scoring the checkpoint of step 2" in printed
  scores = read(tmp_path / "results.json")["val_unseen"]
  assert all(map(math.isfinite, scores.values()))
  assert scores["ndtw"] > 0
