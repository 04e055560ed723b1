"""Small tools that several test files use."""

import json
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np

from rem_jax.data.features import FeatureStore


def labelled_world(atlas, **options):
  """Returns a world whose views show their viewpoint's and their own number."""
  grid = np.mgrid[: len(atlas.places), :36].transpose(1, 2, 0)
  store = FeatureStore("labels", atlas.places, grid.astype(np.float32))
  return jax.tree.map(jnp.asarray, atlas.world(store, **options))


def wordless_tasks(atlas, episodes):
  return jax.tree.map(jnp.asarray, atlas.tasks(episodes, [[1]] * len(episodes)))


def batched(function, world):
  """Compiles a one-walker function of the world for a batch."""
  mapped = jax.jit(lambda w, *args: jax.vmap(lambda *a: function(w, *a))(*args))
  return lambda *args: mapped(world, *args)


def command(module, *arguments, cwd=None, optimised=False, package="rem_jax"):
  """Runs a command; with `optimised`, under the compiler settings of users."""
  options = {"XLA_FLAGS": ""} if optimised else {}
  return subprocess.run(
    [sys.executable, "-m", f"{package}.{module}", *map(str, arguments)],
    capture_output=True,
    text=True,
    cwd=cwd,
    env=os.environ | options,
  )


def assert_refused(result, *messages):
  assert result.returncode == 1
  assert "Traceback" not in result.stderr
  for message in messages:
    assert message in result.stderr


def read(path):
  return json.loads(path.read_text())


def edit_json(path, change):
  value = json.loads(path.read_text())
  change(value)
  path.write_text(json.dumps(value))


def assert_trees_close(actual, expected, **tolerances):
  for (path, a), e in zip(
    jax.tree.leaves_with_path(actual), jax.tree.leaves(expected), strict=True
  ):
    name = jax.tree_util.keystr(path)
    np.testing.assert_allclose(a, e, err_msg=name, **tolerances)
