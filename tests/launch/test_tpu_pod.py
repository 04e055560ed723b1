"""The pod launcher, driving the real `gcloud` against local stand-ins."""

import concurrent.futures
import json
import shlex
import shutil

import pytest

from tests import mock_http
from tests.helpers import AWKWARD, launch, read, wait_until
from tests.launch import mock_tpu

POD = "--name=rem", "--project=p", "--zone=z", "--poll_seconds=0.1"
# Waits to be preempted on the first slice, and finishes on the second.
JOB = """
import json, os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
resumed = os.path.exists(os.environ["POD"] + "/preempted")
with open("arguments.json", "w") as file:
  json.dump(sys.argv[1:], file)
print("resumed" if resumed else "fresh")
time.sleep(0 if resumed else 120)
"""


@pytest.fixture
def pod(tmp_path):
  if not shutil.which("gcloud"):
    pytest.skip("install gcloud to test the pod launcher")
  pod = mock_tpu.Pod(tmp_path)
  (tmp_path / "my job.py").write_text(JOB)
  with mock_http.serving(pod) as address:
    pod.launch = lambda action, *arguments: launch(
      "tpu_pod.py", action, *POD, *arguments, env=pod.environment(address)
    )
    yield pod
    pod.preempt()
  assert not pod.unknown


def test_a_run_outlives_its_preemption(pod, tmp_path):
  arguments = ["--workdir=gs://bucket/my run", *AWKWARD]
  options = "--spot", "--delete_after", f"--copy={tmp_path / 'my job.py'}"
  with concurrent.futures.ThreadPoolExecutor() as threads:
    running = threads.submit(
      pod.launch, "run", *options, "--", "python", "my job.py", *arguments
    )
    files = [home / "arguments.json" for home in pod.homes()]
    wait_until(lambda: running.done() or all(f.exists() for f in files))
    (tmp_path / "preempted").touch()
    pod.preempt()
    result = running.result()
  assert result.returncode == 0, result.stderr
  assert "SUSPENDED; asking for another" in result.stdout
  assert result.stdout.count("resumed") == 2
  assert len(pod.created) == 2 and pod.state is None
  asked = json.loads(pod.created[1])
  assert "spot" in asked
  assert (
    asked["tpu"]["nodeSpec"][0]["node"]["acceleratorType"] == "v5litepod-32"
  )
  for home in pod.homes():
    assert read(home / "arguments.json") == [*arguments, "--cluster=tpu"]
    assert "./source[gcs] jax[tpu]" in (home / "installed").read_text()
    assert (home / "source/rem_jax/main.py").exists()


def test_a_failed_job_is_reported_and_not_restarted(pod):
  failing = "sh", "-c", "echo it broke; exit 3", "--workdir=gs://bucket/run"
  result = pod.launch("run", "--", *failing)
  assert result.returncode == 1
  assert "ended with: exit 3, exit 3" in result.stderr
  assert result.stdout.count("it broke") == 2
  assert "billed until" in result.stdout and pod.state == "ACTIVE"


def test_a_dry_run_needs_no_gcloud():
  command = "python", "--workdir", "gs://bucket/run", *AWKWARD
  result = launch(
    "tpu_pod.py", "run", *POD, "--dry_run", "--", *command, env={"PATH": ""}
  )
  assert result.returncode == 0, result.stderr
  words = shlex.split(result.stdout)
  steps = [words[i + 2] for i, word in enumerate(words) if word == "tpus"]
  assert steps == ["create", "scp", "ssh", "ssh", "list", "ssh"]
  assert any(shlex.join(command) in word for word in words)


def test_a_workdir_that_would_be_lost_is_refused():
  result = launch(
    "tpu_pod.py", "run", *POD, "--", "x", "--workdir=run", env={"PATH": ""}
  )
  assert result.returncode == 2 and "--workdir=gs://" in result.stderr
