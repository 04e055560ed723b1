"""Runs a training command as several processes on this machine.

  python launch/local.py --processes=2 --devices=2 -- \\
    python -m rem_jax.main --config=demo --workdir=runs/demo

They meet on the loopback interface. SIGTERM and Ctrl-C reach all of them, and
if one dies the others are ended.
"""

import argparse
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from typing import NamedTuple

_HOST = "127.0.0.1"
_GRACE_SECONDS = 10  # For the others to end by themselves after one has failed.


class Worker(NamedTuple):
  environment: dict[str, str]
  command: list[str]

  def __str__(self) -> str:
    settings = (f"{name}={value}" for name, value in self.environment.items())
    return shlex.join(["env", *settings, *self.command])


def plan(command: list[str], processes: int, devices: int) -> list[Worker]:
  with socket.create_server((_HOST, 0)) as unused:
    port = unused.getsockname()[1]
  cluster = f"--cluster={_HOST}:{port}", f"--process_count={processes}"

  def worker(index: int) -> Worker:
    gpus = range(index * devices, (index + 1) * devices)
    environment = {
      "JAX_NUM_CPU_DEVICES": str(devices),
      "JAX_LOCAL_DEVICE_IDS": ",".join(map(str, gpus)),
    }
    return Worker(environment, [*command, *cluster, f"--process_index={index}"])

  return [worker(index) for index in range(processes)]


def run(workers: list[Worker]) -> int:
  """Returns 0, or the exit status of the first worker to fail."""
  started: list[subprocess.Popen[bytes]] = []

  def ask_to_stop(*_: object) -> None:
    for process in started:
      process.terminate()

  for number in signal.SIGINT, signal.SIGTERM:
    signal.signal(number, ask_to_stop)
  status, deadline = 0, float("inf")
  try:
    for environment, command in workers:
      started.append(subprocess.Popen(command, env=os.environ | environment))
    while time.monotonic() < deadline:
      statuses = [process.poll() for process in started]
      if not status and (status := next(filter(None, statuses), 0)):
        deadline = time.monotonic() + _GRACE_SECONDS
      if None not in statuses:
        break
      time.sleep(0.1)
  finally:
    for process in started:
      process.kill()
      process.wait()
  return status if status >= 0 else 128 - status


def main() -> None:
  parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  parser.add_argument("--processes", type=int, default=2)
  parser.add_argument(
    "--devices", type=int, default=1, help="GPUs or CPU devices per process"
  )
  parser.add_argument(
    "--dry_run", action="store_true", help="only print the commands"
  )
  parser.add_argument("command", nargs="+")
  options = parser.parse_args()
  if min(options.processes, options.devices) < 1:
    parser.error("--processes and --devices must be at least 1")
  workers = plan(options.command, options.processes, options.devices)
  if options.dry_run:
    print(*workers, sep="\n")
    return
  try:
    sys.exit(run(workers))
  except OSError as error:
    sys.exit(f"error: {error}")


if __name__ == "__main__":
  main()
