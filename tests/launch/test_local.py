"""The launcher of several processes on one machine, and the cluster flags."""

import json
import shlex
import sys

import pytest

from tests.helpers import AWKWARD, assert_refused, command, launch


def test_arguments_reach_the_workers_unchanged():
  show = "import json, sys; print(json.dumps(sys.argv[1:]) + '\\n', end='')"
  result = launch("local.py", "--", sys.executable, "-c", show, *AWKWARD)
  received = sorted(map(json.loads, result.stdout.splitlines()))
  assert [words[:-3] for words in received] == [AWKWARD] * 2
  assert [words[-1] for words in received] == [
    f"--process_index={i}" for i in range(2)
  ]
  assert received[0][-3].startswith("--cluster=127.0.0.1:")


def test_a_dry_run_starts_nothing(tmp_path):
  made = tmp_path / "a file"
  result = launch("local.py", "--processes=3", "--dry_run", "--", "touch", made)
  lines = result.stdout.splitlines()
  assert [shlex.split(line)[3:5] for line in lines] == [
    ["touch", str(made)]
  ] * 3
  assert not made.exists()


def test_a_signal_reaches_every_worker():
  job = (
    "import os, signal, sys, time\n"
    "if sys.argv[-1].endswith('1'): os.kill(os.getppid(), signal.SIGINT)\n"
    "time.sleep(600)"
  )
  result = launch("local.py", "--", sys.executable, "-c", job)
  assert result.returncode == 143


@pytest.mark.parametrize(
  ("flags", "message"),
  [
    (["--cluster=pod"], "Give --cluster=tpu"),
    (["--process_count=2"], "Give --cluster=tpu"),
    (
      ["--cluster=127.0.0.1:1", "--process_count=2", "--process_index=2"],
      "must be less than",
    ),
  ],
)
def test_incomplete_cluster_flags_are_refused(tmp_path, flags, message):
  places = f"--workdir={tmp_path}", f"--data_dir={tmp_path}"
  assert_refused(command("main", "--config=demo", *places, *flags), message)
