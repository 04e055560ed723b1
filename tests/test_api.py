"""The Python API, and the examples in its documentation."""

import re

import pytest

from rem_jax import api
from rem_jax.data import houses
from tests.helpers import ROOT, command, read


def test_the_documented_examples_run(houses_dir, tmp_path, monkeypatch):
  (tmp_path / "downloads").mkdir()
  (tmp_path / "downloads" / f"houses-{houses.VERSION}").symlink_to(houses_dir)
  monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
  monkeypatch.chdir(tmp_path)
  page = (ROOT / "docs/api.md").read_text()
  examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
  assert len(examples[-1].splitlines()) <= 50
  names = {"__name__": "__main__"}
  exec("\n".join(examples), names)

  workdir = tmp_path / "runs/reader"
  assert names["results"] == read(workdir / "results.json")
  chance = read(workdir / "controls.json")["random agent"]["ndtw"]
  assert names["results"]["val_unseen"]["ndtw"] > chance + 0.1
  viewed = command("view", f"--workdir={workdir}", "--output=page.html")
  assert "only its own program can build this agent" in viewed.stdout


def test_misuse_is_named(houses_dir, tmp_path):
  data = api.Data(source_dir=houses_dir, data_dir=tmp_path)
  episode = data.splits["val_unseen"][0]
  for call, message in [
    (lambda: data.mix("train000", episode.scan), "is not a training scan"),
    (lambda: data.mix("train000", "train000"), "no edges that can be joined"),
    (lambda: data.simulator([]), "at least one episode"),
    (lambda: data.score([episode], [episode.path[1:]]), "starts at"),
    (lambda: data.score([episode], [episode.path[::3]]), "not connected"),
    (lambda: api.Data(overrides={"sead": 1}), "did you mean seed"),
  ]:
    with pytest.raises(api.InputError, match=message):
      call()
