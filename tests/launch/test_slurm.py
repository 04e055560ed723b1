"""The Slurm script, under a real one-node Slurm of the test's own."""

import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

from tests.helpers import AWKWARD, ROOT, read, rows, wait_until

SCRIPT = ROOT / "launch/slurm.sh"
CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=localhost NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
  if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))):
    pytest.skip("install Slurm and MUNGE to test the Slurm script")
  folder = tmp_path_factory.mktemp("slurm")
  with (
    socket.create_server(("127.0.0.1", 0)) as first,
    socket.create_server(("127.0.0.1", 0)) as second,
  ):
    ports = first.getsockname()[1], second.getsockname()[1]
  host, user = socket.gethostname().partition(".")[0], getpass.getuser()
  (folder / "slurm.conf").write_text(
    CONFIG.format(host=host, user=user, ports=ports, folder=folder)
  )
  (folder / "munge.key").touch(0o600)
  (folder / "munge.key").write_bytes(os.urandom(32))
  environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
  daemons = []

  def start(*command):
    with (folder / f"{command[0]}.log").open("w") as log:
      daemons.append(
        subprocess.Popen(command, env=environment, stdout=log, stderr=log)
      )

  def call(*command):
    words = list(map(str, command))
    return subprocess.check_output(
      words, env=environment, text=True, cwd=folder
    )

  try:
    files = (f"--{k}-file={folder}/munge.{k}" for k in ("key", "pid", "seed"))
    start("munged", "-F", "-f", f"--socket={folder}/munge.socket", *files)
    wait_until((folder / "munge.socket").exists)
    start("slurmctld", "-D")
    start("slurmd", "-D", "-N", "localhost")
    wait_until(lambda: "idle" in call("sinfo"))
    yield call
    call("scancel", "--signal=KILL", "--full", f"--user={user}")
  finally:
    for daemon in reversed(daemons):
      daemon.terminate()
      daemon.wait()


def submit(slurm, log, *command):
  options = "--parsable", "--ntasks=2", f"--output={log}"
  return slurm("sbatch", *options, SCRIPT, sys.executable, *command).strip()


def test_arguments_reach_the_tasks_unchanged(slurm, tmp_path):
  show = "import json, sys; print(json.dumps(sys.argv[1:]) + '\\n', end='')"
  submit(slurm, tmp_path / "log", "-c", show, *AWKWARD)
  wait_until(lambda: not slurm("squeue", "--noheader"))
  lines = (tmp_path / "log").read_text().splitlines()
  assert list(map(json.loads, lines)) == [[*AWKWARD, "--cluster=slurm"]] * 2


def test_a_cancelled_job_saves_and_the_next_resumes(
  slurm, houses_dir, tmp_path
):
  log, workdir = tmp_path / "log", tmp_path / "my run"
  command = [
    *("-m", "rem_jax.main", "--config=demo", "--notfds"),
    *(f"--source_dir={houses_dir}", f"--data_dir={tmp_path}"),
    *(f"--workdir={workdir}", "--config.batch_size=4", "--config.log_every=1"),
    *("--config.checkpoint_every=9999", "--config.num_steps=9999"),
  ]
  job, logged = submit(slurm, log, *command), workdir / "metrics.jsonl"
  wait_until(lambda: logged.exists() and logged.read_text())
  slurm("scancel", job)
  wait_until(lambda: not slurm("squeue", "--noheader"))
  step = rows(workdir)[-1]["step"]
  assert f"Stopped and saved at step {step}." in log.read_text()

  submit(slurm, log, *command, f"--config.num_steps={step + 1}")
  wait_until(lambda: not slurm("squeue", "--noheader"))
  assert log.read_text().count(f"Resuming from step {step}.") == 1
  assert log.read_text().count("in 2 processes") == 2
  assert "val_unseen" in read(workdir / "results.json")


def test_a_dry_run_prints_the_step():
  arguments = [
    word for word in AWKWARD if word.isascii() and word.isprintable()
  ]
  printed = subprocess.check_output(
    [SCRIPT, "--dry_run", *arguments], text=True
  )
  assert shlex.split(printed)[2:] == [*arguments, "--cluster=slurm"]
