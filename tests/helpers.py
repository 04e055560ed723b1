"""Small tools that several test files use."""

import json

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
