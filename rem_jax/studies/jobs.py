"""Runs commands a few at a time, each on its own share of the cores."""

import os
import pathlib
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rem_jax.runtime.errors import InputError


class Job(NamedTuple):
  name: str
  command: list[str]
  log: pathlib.Path
  finish: Callable[[], object]


def run(jobs: Sequence[Job], at_once: int) -> None:
  """On a failure or a signal, the running jobs are asked to save and stop."""
  waiting = list(enumerate(jobs, 1))
  running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}
  at_once = min(at_once, len(jobs))
  replaced = signal.signal(signal.SIGTERM, signal.default_int_handler)
  try:
    while waiting or running:
      for slot in set(range(at_once)) - running.keys():
        if waiting:
          number, job = waiting.pop(0)
          print(f"Run {number} of {len(jobs)}: {job.name}", flush=True)
          running[slot] = job, _start(job, slot, at_once)
      time.sleep(0.1)
      for slot, (job, process) in list(running.items()):
        if process.poll():
          last = job.log.read_text(errors="replace").splitlines()[-5:]
          raise InputError("\n".join([f"a run failed; see {job.log}", *last]))
        if process.returncode == 0:
          del running[slot]
          job.finish()
  finally:
    for _, process in running.values():
      process.terminate()
    for _, process in running.values():
      process.wait()
    signal.signal(signal.SIGTERM, replaced)


def _start(job: Job, slot: int, slots: int) -> subprocess.Popen[bytes]:
  # Each job would else take three quarters of a GPU's memory.
  environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
  job.log.parent.mkdir(parents=True, exist_ok=True)
  with job.log.open("w") as log:
    process = subprocess.Popen(
      job.command, stdout=log, stderr=log, env=environment
    )
  if sys.platform == "linux":
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(process.pid, cores[slot % len(cores) :: slots])
  return process
