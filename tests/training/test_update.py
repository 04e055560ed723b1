import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from rem_jax.agents.follower import Follower, FollowerSpec
from rem_jax.data.vocabulary import Vocabulary
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime.noise import Noise
from rem_jax.training import losses, update
from rem_jax.training.batches import Batches, select
from rem_jax.training.rollout import rollout
from rem_jax.world.atlas import Atlas
from tests.helpers import assert_trees_close

SPEC = FollowerSpec(
  word_width=8, hidden_width=16, action_width=4, angle_copies=2
)


@pytest.fixture(scope="module")
def parts(corpus, store):
  episodes = corpus.splits["train"] + corpus.splits["rem"]
  vocabulary = Vocabulary.count(e.instruction for e in episodes)
  atlas = Atlas(corpus.scans.values(), {e.join for e in episodes if e.join})
  tokens = [vocabulary.encode(e.instruction, 80) for e in episodes]
  agent = Follower(
    SPEC,
    vocabulary_size=len(vocabulary),
    image_width=store.width,
    rngs=nnx.Rngs(0),
  )
  return (
    jax.device_get(agent),
    atlas.world(store),
    atlas.tasks(episodes, tokens),
  )


def compiled_update(parts, devices, lanes):
  """Returns an update whose step is minus the gradient, and its arguments."""
  agent, world, tasks = parts
  mesh = mesh_lib.make_mesh(jax.devices("cpu")[:devices])
  optimizer = optax.sgd(1.0)
  state = update.initial_state(agent, optimizer, jax.random.key(0))
  arguments = (
    *mesh_lib.replicate(mesh, (state, world)),
    mesh_lib.split(mesh, Batches(tasks, 8, seed=0)[0]),
  )
  step = update.make_update(
    mesh, optimizer, update.Objective(step_cap=12), lanes
  )
  return step.lower(*arguments).compile(), arguments


def test_devices_and_lanes_change_neither_losses_nor_gradients(parts):
  results = []
  for devices, lanes in [(1, None), (1, 5), (4, 3)]:
    step, arguments = compiled_update(parts, devices, lanes)
    with jax.transfer_guard("disallow"):
      state, metrics = step(*arguments)
    results.append(jax.device_get((state.agent, metrics)))
  assert results[0][1]["gradient_norm"] > 0.1
  assert_trees_close(results[1], results[0], rtol=1e-4, atol=1e-5)
  assert_trees_close(results[2], results[0], rtol=1e-4, atol=1e-5)

  lines = step.as_text().splitlines()
  reductions = [line for line in lines if " all-reduce(" in line]
  assert reductions
  assert not any("while" in line for line in reductions)
  assert not any("callback" in line for line in lines if "custom-call" in line)


def test_gradient_with_dropout_matches_finite_differences(parts):
  """The backward pass must draw the same masks as the forward pass did."""
  agent, world, tasks = parts
  tasks = jax.device_put(select(tasks, np.arange(-6, 0)))
  noise = Noise.for_examples(jax.random.key(0), jnp.arange(6))

  @jax.jit
  @jax.value_and_grad
  def loss(agent, world):
    walk = rollout(agent, world, tasks, noise, step_cap=14, lanes=4, guided=6)
    return losses.imitation(walk) + walk.values.sum()

  _, gradients = loss(agent, world)
  norm = optax.tree.norm(gradients)
  ahead, behind = (
    loss(optax.tree.add_scale(agent, size / norm, gradients), world)[0]
    for size in (3e-3, -3e-3)
  )
  np.testing.assert_allclose((ahead - behind) / 6e-3, norm, rtol=5e-3)


def test_an_episode_ignores_its_companions_and_padding(parts):
  agent, world, tasks = parts
  agent = jax.device_put(agent)

  @jax.jit
  def walk(world, tasks, ids):
    noise = Noise.for_examples(jax.random.key(0), ids)
    return rollout(agent, world, tasks, noise, step_cap=8, lanes=4)

  ids = np.arange(len(tasks.goal) - 10, len(tasks.goal))
  together = walk(world, select(tasks, ids), ids)
  alone = select(tasks, ids[3:4])
  alone = alone.replace(tokens=np.trim_zeros(alone.tokens[0], "b")[None])
  assert_trees_close(
    walk(world, alone, ids[3:4]),
    jax.tree.map(lambda x: x[3:4], together),
    atol=1e-5,
  )


def test_returns_are_discounted_and_bootstrapped():
  returns = losses.discounted_returns(
    jnp.array([[1.0, 2, 0], [1, 1, 1]]), jnp.array([0.0, 8]), 0.5
  )
  np.testing.assert_allclose(returns, [[2, 2, 0], [2.75, 3.5, 5]])


def test_each_pass_has_every_episode_once(parts):
  tasks = select(parts[2], np.arange(10)).replace(goal=np.arange(10))

  def order(seed, steps):
    batches = Batches(tasks, 3, seed)
    return np.concatenate([half.goal for s in steps for half in batches[s]])

  passes = order(0, range(5)).reshape(3, 10)
  assert (np.sort(passes) == np.arange(10)).all()
  assert (passes[0] != passes[1]).any()
  assert (order(0, [4]) == passes[2, 4:]).all()
  assert (order(1, [0]) != passes[0, :6]).any()
