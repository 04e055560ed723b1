"""Runs a training command on a Cloud TPU pod slice, through `gcloud`.

  python launch/tpu_pod.py run --name=rem --project=P --zone=Z --spot -- \\
    python -m rem_jax.main --config=r2r_ilrl --workdir=gs://BUCKET/run ...

`run` creates the slice, installs this checkout, starts the command on every
worker, and does all that again after each preemption. The other actions are its
steps. Only `delete` and --delete_after stop the billing.
"""

import argparse
import json
import pathlib
import shlex
import subprocess
import sys
import tarfile
import tempfile
import time

_ROOT = pathlib.Path(__file__).resolve().parents[1]
_SOURCES = (
  "pyproject.toml",
  "README.md",
  "rem_jax",
  "blocks_jax",
  "tfds_builders",
)
_HOME = "mkdir -p ~/rem_jax && cd ~/rem_jax || exit; "
_REPORT = "rem_jax worker: "
_SAVED = "exit 143"  # After SIGTERM, which precedes a preemption.
_MAX_FAILURES = 30  # Of gcloud, in a row.

# The images' own Python is too old, so uv fetches one.
_INSTALL = (
  "set -e; rm -rf source; tar -xf ~/rem_jax.tar; "
  "python3 -m pip install --quiet --upgrade --target tools uv; "
  "tools/bin/uv venv --quiet --clear --python 3.12 venv; "
  "tools/bin/uv pip install --quiet --python venv './source[gcs]' {jax}"
)
# The job inherits the lock, so a start that gcloud retries does nothing.
_START = (
  "exec 9>running; flock -n 9 || exit 0; rm -f status stopped; "
  'PATH="$PWD/venv/bin:$PATH" PYTHONUNBUFFERED=1 setsid nohup '
  "sh -c '\"$@\" & echo $! >pid; wait $!; echo exit $? >status' job {command} "
  ">>log 2>&1 </dev/null &"
)
_STATUS = (
  "if ! flock -n running true; then s=running; "
  "elif [ -e stopped ]; then s=stopped; "
  "elif [ -s status ]; then s=$(cat status); else s=idle; fi; "
  f'echo "{_REPORT}$s"'
)
_STOP = (
  "touch stopped; flock -n running true || kill $(cat pid); flock running true"
)


class LaunchError(Exception):
  pass


class GcloudError(LaunchError):
  """A failure that may pass."""


class Pod:
  """One queued resource, whose only node has the same name."""

  def __init__(self, options: argparse.Namespace):
    self._options = options

  def state(self) -> str | None:
    listed = self._gcloud(
      "queued-resources", "list", "--format=json", read=True
    )
    for resource in json.loads(listed or "[]"):
      if resource["name"].rpartition("/")[2] == self._options.name:
        return resource["state"]["state"]
    return None

  def create(self) -> None:
    """Returns once the slice has been granted, which may take hours."""
    options = self._options
    self._gcloud(
      *("queued-resources", "create", options.name),
      f"--node-id={options.name}",
      f"--accelerator-type={options.accelerator_type}",
      f"--runtime-version={options.runtime_version}",
      *["--spot"] * options.spot,
      *options.create_flag,
    )
    while not options.dry_run and (state := self.state()) != "ACTIVE":
      if state in (None, "FAILED"):
        raise LaunchError(f"{options.name} was not granted; `delete` it")
      if state == "SUSPENDED":
        return
      time.sleep(options.poll_seconds)

  def delete(self) -> None:
    self._gcloud("queued-resources", "delete", self._options.name, "--force")

  def install(self) -> None:
    options = self._options
    with tempfile.TemporaryDirectory() as folder:
      archive = pathlib.Path(folder, "rem_jax.tar")
      with tarfile.open(archive, "w", dereference=True) as tar:
        for name in _SOURCES:
          tar.add(_ROOT / name, f"source/{name}")
        for path in options.copy:
          tar.add(path, path.name)
      target = f"{options.name}:{archive.name}"
      self._gcloud("tpu-vm", "scp", str(archive), target, "--worker=all")
    self._ssh(_INSTALL.format(jax=shlex.quote(options.jax)))

  def start(self) -> None:
    command = [*self._options.command, "--cluster=tpu"]
    self._ssh(_START.format(command=shlex.join(command)))

  def workers(self) -> list[str]:
    """Returns each one's `running`, `stopped`, `idle` or `exit STATUS`."""
    lines = self._ssh(_STATUS, read=True).splitlines()
    return [x.removeprefix(_REPORT) for x in lines if x.startswith(_REPORT)]

  def status(self) -> None:
    state = self.state()
    print(f"{self._options.name}: {state or 'absent'}")
    if state == "ACTIVE" or self._options.dry_run:
      print("workers:", ", ".join(self.workers()))

  def logs(self) -> None:
    follow = "-F " * self._options.follow
    self._ssh(f"tail -n 100 {follow}log", worker=self._options.worker)

  def stop(self) -> None:
    """Returns once the run has saved."""
    self._ssh(_STOP)

  def _ssh(
    self, script: str, *, worker: str = "all", read: bool = False
  ) -> str:
    flags = f"--worker={worker}", f"--command={_HOME}{script}"
    return self._gcloud("tpu-vm", "ssh", self._options.name, *flags, read=read)

  def _gcloud(self, *arguments: str, read: bool = False) -> str:
    options = self._options
    place = f"--project={options.project}", f"--zone={options.zone}"
    command = ["gcloud", "compute", "tpus", *arguments, *place, "--quiet"]
    if options.dry_run:
      print(shlex.join(command))
      return ""
    result = subprocess.run(command, capture_output=read, text=True)
    if result.returncode:
      failed = shlex.join(command[:5])
      raise GcloudError(f"`{failed}` failed. {result.stderr or ''}".strip())
    return result.stdout


def run(pod: Pod, options: argparse.Namespace) -> None:
  """Keeps the command going until it ends by itself. It can be run again."""
  if options.dry_run:
    for step in pod.create, pod.install, pod.start, pod.status:
      step()
    return
  starts, failures, watching = 0, 0, False
  while True:
    try:
      state = pod.state()
      workers = pod.workers() if state == "ACTIVE" else []
      if watching and _has_ended(workers):
        break
      if state is None and watching:
        raise LaunchError(f"{options.name} has been deleted")
      if state in (None, "SUSPENDED", "FAILED"):
        watching = False
        if state:
          print(f"{options.name} is {state}; asking for another.", flush=True)
          pod.delete()
        pod.create()
        continue
      if "running" in workers:
        watching = True
      elif state == "ACTIVE":
        if starts > options.max_resumes:
          raise LaunchError(f"gave up after {starts} starts; see `logs`")
        print("Resuming." if starts else "Starting.", flush=True)
        pod.install()
        pod.start()
        starts, watching = starts + 1, True
      failures = 0
    except GcloudError as error:
      # Workers stop answering a while before their slice is marked as lost.
      failures += 1
      if not (starts or watching) or failures > _MAX_FAILURES:
        raise
      print(error, file=sys.stderr)
    time.sleep(options.poll_seconds)
  pod.logs()
  if set(workers) != {"exit 0"}:
    raise LaunchError(f"the workers ended with: {', '.join(workers)}")


def _has_ended(workers: list[str]) -> bool:
  """Whether the job is over for a reason that resuming would not cure."""
  if not workers or "running" in workers:
    return False
  return "stopped" in workers or not {_SAVED, "idle"} & set(workers)


def parse(argv: list[str]) -> argparse.Namespace:
  parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  add = parser.add_argument
  actions = "run create install start status logs stop delete"
  add("action", choices=actions.split())
  for name in "name", "project", "zone":
    add(f"--{name}", required=True)
  add("--accelerator_type", default="v5litepod-32")
  add("--runtime_version", default="v2-alpha-tpuv5-lite")
  add("--spot", action="store_true", help="cheaper, and may be preempted")
  add("--create_flag", action="append", default=[], help="for gcloud's create")
  add("--jax", default="jax[tpu]", help="the requirement that installs JAX")
  add(
    "--copy",
    action="append",
    default=[],
    type=pathlib.Path,
    help="a file, such as a config, to put in the command's folder",
  )
  add("--worker", default="all", help="whose log to show")
  add("--follow", action="store_true", help="keep showing the log")
  add("--max_resumes", type=int, default=50)
  add("--poll_seconds", type=float, default=30)
  add("--delete_after", action="store_true", help="when `run` ends or fails")
  add("--dry_run", action="store_true", help="only print gcloud's commands")
  end = argv.index("--") if "--" in argv else len(argv)
  options = parser.parse_args(argv[:end])
  options.command = argv[end + 1 :]
  if (options.action in ("run", "start")) != bool(options.command):
    parser.error("`run` and `start`, and only they, take a command after --")
  for path in options.copy:
    if not path.exists():
      parser.error(f"--copy={path}: no such file")
  if options.action == "run":
    options.follow = False
    if "--workdir=gs://" not in "=".join(options.command):
      parser.error("the command needs --workdir=gs://..., to outlive the slice")
  return options


def main() -> None:
  options = parse(sys.argv[1:])
  pod = Pod(options)
  try:
    if options.action != "run":
      getattr(pod, options.action)()
      return
    try:
      run(pod, options)
    except LaunchError as error:
      print(f"error: {error}", file=sys.stderr)
      _finish(pod, options)
      sys.exit(1)
    _finish(pod, options)
  except (LaunchError, OSError) as error:
    sys.exit(f"error: {error}")
  except KeyboardInterrupt:
    sys.exit("Interrupted. The slice and its job, if any, go on.")


def _finish(pod: Pod, options: argparse.Namespace) -> None:
  if not (options.dry_run or pod.state()):
    return
  if options.delete_after:
    pod.delete()
  elif not options.dry_run:
    print(f"{options.name} is billed until you `delete` it.")


if __name__ == "__main__":
  main()
