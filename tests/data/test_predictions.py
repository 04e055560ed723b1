"""Trajectories as other agents write them."""

import json

import pytest

from rem_jax.data import predictions, scans
from rem_jax.runtime.errors import InputError

FORMS = {
  "poses": lambda path: [[v, 0.5, 0] for v in path],
  "turns": lambda path: [[v, turn, 0] for v in path for turn in (0, 0.52)],
  "ids": list,
  "angles as text": lambda path: [[v, "0.5", "-1e-3"] for v in path],
  "DUET": lambda path: [path[:1], path[1:3], path[3:]],
}


@pytest.fixture
def read(corpus, tmp_path):
  def run(form):
    episodes = corpus.splits["val_unseen"]
    records = [
      {"instr_id": e.instr_id, "trajectory": form(e.path), "details": {}}
      for e in reversed(episodes)
    ]
    (tmp_path / "p.json").write_text(json.dumps(records), encoding="utf-8-sig")
    return predictions.read_walks(tmp_path / "p.json", corpus.scans, episodes)

  return run


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_walks(read, corpus, form):
  assert read(FORMS[form]) == [e.path for e in corpus.splits["val_unseen"]]


@pytest.mark.parametrize(
  ("form", "message"),
  [
    (lambda path: [path[0], path[-1]], "are not connected"),
    (lambda path: [[path[0], path[-1]]], "are not connected"),
    (lambda path: path[::-1], "starts at"),
    (lambda path: path[:2] * scans.MAX_PATH, "the limit is 1,000"),
  ],
)
def test_an_impossible_walk_is_named(read, form, message):
  with pytest.raises(
    InputError, match=rf"p.json: instruction \d+_\d.*{message}"
  ):
    read(form)
