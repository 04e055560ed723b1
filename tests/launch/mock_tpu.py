"""Stand-ins for the Cloud TPU API and for the workers that `gcloud` reaches."""

import contextlib
import os
import re
import shutil
import signal
import sys

from tests.mock_http import failure, without_google

WORKERS = "127.0.0.2", "127.0.0.3"
_RESOURCE = re.compile(r"/v2\w*/(projects/p/locations/z)/(\w+)/?([\w-]*)")
# Each worker is a folder on this machine. No connection is ever made.
_PROGRAMS = {
  "ssh": """
    while [[ $1 != *@* ]]; do shift; done
    export HOME=$POD/${1#*@} WORKER=${1#*@}
    shift; [[ $1 == -- ]] && shift
    cd "$HOME" && exec bash -c "$*"
  """,
  "scp": """
    target=${*: -1}; place=${target#*@}
    cp "${*: -2:1}" "$POD/${place%%:*}/${place#*:}"
  """,
  "ssh-keygen": """
    [[ $1 == -lf ]] && exit
    while [[ $1 != -f ]]; do shift; done
    echo key >"$2"; echo "ssh-rsa AAAA me" >"$2.pub"
  """,
  # Instead of installing anything, lends the workers the tests' Python.
  "python3": f"""
    mkdir -p tools/bin venv/bin
    printf '#!/bin/sh\\necho "$@" >>installed\\n' >tools/bin/uv
    printf '#!/bin/sh\\nexec {sys.executable} "$@"\\n' >venv/bin/python
    chmod +x tools/bin/uv venv/bin/python
  """,
}


class Pod:
  """A slice is granted at the second look after it was asked for."""

  def __init__(self, folder):
    self.folder, self.state, self.created, self.unknown = folder, None, [], []
    (folder / "bin").mkdir()
    for name, script in _PROGRAMS.items():
      (folder / "bin" / name).write_text(f"#!/bin/bash\n{script}")
      (folder / "bin" / name).chmod(0o755)

  def environment(self, address):
    endpoint = "CLOUDSDK_API_ENDPOINT_OVERRIDES"
    return without_google(address, self.folder) | {
      f"{endpoint}_TPU": f"http://{address}/",
      f"{endpoint}_COMPUTE": f"http://{address}/compute/v1/",
      f"{endpoint}_OSLOGIN": f"http://{address}/",
      "CLOUDSDK_AUTH_DISABLE_CREDENTIALS": "true",
      "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
      "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
      "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
      "CLOUDSDK_METRICS_ENVIRONMENT": "tests",
      "CLOUDSDK_PYTHON": sys.executable,
      "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
      # gcloud starts three times sooner once its code has been compiled.
      "PYTHONDONTWRITEBYTECODE": "",
      "PYTHONPYCACHEPREFIX": str(self.folder.parent / "gcloud"),
      "HOME": str(self.folder),
      "USER": "me",
      "POD": str(self.folder),
    }

  def homes(self):
    return [self.folder / worker / "rem_jax" for worker in WORKERS]

  def preempt(self):
    for home in self.homes():
      with contextlib.suppress(OSError, ValueError):
        os.kill(int((home / "pid").read_text()), signal.SIGTERM)
    self.state = "SUSPENDED"

  def __call__(self, request):
    if request.path.startswith("/compute/"):
      keys = [{"key": "ssh-keys", "value": "me:ssh-rsa AAAA me"}]
      return 200, {"name": "p", "commonInstanceMetadata": {"items": keys}}
    route = _RESOURCE.match(request.path)
    if not route:
      self.unknown.append(request.path)
      return failure(404)
    parent, kind, name = route.groups()
    resource = {"name": f"{parent}/{kind}/rem", "state": {"state": self.state}}
    done = {"name": f"{parent}/operations/1", "done": True, "response": {}}
    if request.method == "POST" and not name:
      return self._create(request, done)
    if request.method == "DELETE":
      self.preempt()
      self.state = None
      return 200, done
    if kind == "operations":
      return 200, done
    if kind == "nodes":
      return self._node(f"{parent}/nodes/rem", request)
    if name:
      return 200, resource
    listed = [resource] if self.state else []
    if self.state == "WAITING_FOR_RESOURCES":
      self.state = "ACTIVE"
    return 200, {"queuedResources": listed}

  def _create(self, request, done):
    if self.state:
      return failure(409)
    self.state = "WAITING_FOR_RESOURCES"
    self.created.append(request.body)
    for worker in WORKERS:
      shutil.rmtree(self.folder / worker, ignore_errors=True)
      (self.folder / worker).mkdir()
    return 200, done

  def _node(self, name, request):
    if self.state != "ACTIVE":
      return failure(404)
    if request.path.endswith(":getGuestAttributes"):
      return 200, {"guestAttributes": [{"queryValue": {}} for _ in WORKERS]}
    endpoints = [
      {"ipAddress": ip, "accessConfig": {"externalIp": ip}} for ip in WORKERS
    ]
    return 200, {
      "name": name,
      "id": "1",
      "state": "READY",
      "health": "HEALTHY",
      "apiVersion": "V2",
      "networkEndpoints": endpoints,
    }
