import pytest

from rem_jax.runtime import workdir
from rem_jax.runtime.errors import InputError

RUN = {"config": {"seed": 0, "num_steps": 5}, "inputs": {}}


def holds(folder, identity):
  stored = workdir.read_record(folder)
  workdir.check_same(folder, stored or {}, identity, lambda k: "steps" not in k)
  return stored is not None


def test_a_run_recognises_its_workdir(tmp_path):
  (tmp_path / "job.log").touch()
  assert not holds(tmp_path, RUN)
  workdir.record(tmp_path, RUN, ["a"])
  assert holds(tmp_path, {"config": {"seed": 0, "num_steps": 9, "new_key": 1}})
  with pytest.raises(InputError, match=r"config\.seed: 0 there, 1 now"):
    holds(tmp_path, {"config": {"seed": 1, "num_steps": 5}})


@pytest.mark.parametrize("name", ["vocab.txt", "results.json", "config.json"])
def test_other_peoples_files_are_not_overwritten(tmp_path, name):
  (tmp_path / name).write_text("{}")
  with pytest.raises(InputError, match="another --workdir"):
    holds(tmp_path, RUN)
