"""What holds for every model's update, whatever the weights."""

import dataclasses
import functools
import types

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from rem_jax.agents.follower import FollowerSpec
from rem_jax.agents.speaker import SpeakerSpec
from rem_jax.agents.vlnbert import VlnBertSpec
from rem_jax.data.vocabulary import EOS, PAD, UNK, Vocabulary
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime.noise import Noise
from rem_jax.runtime.shuffling import Shuffled
from rem_jax.training import back_translation, batches, losses, speaking, update
from rem_jax.training.batches import select
from rem_jax.training.objective import Objective, navigation_loss
from rem_jax.training.rollout import rollout
from rem_jax.world.atlas import Atlas
from tests.helpers import assert_trees_close

LSTM = {"word_width": 8, "hidden_width": 16, "angle_copies": 2}
BERT = VlnBertSpec(
  width=8,
  heads=2,
  feedforward_width=16,
  language_layers=1,
  step_layers=1,
  critic_width=8,
  angle_copies=2,
)
SPECS = {
  "follower": FollowerSpec(**LSTM, action_width=4),
  "prevalent": BERT,
  "oscar": dataclasses.replace(BERT, variant="oscar"),
  "speaker": SpeakerSpec(**LSTM),
}


@pytest.fixture(scope="module")
def parts(corpus, store):
  episodes = corpus.splits["train"] + corpus.splits["rem"]
  vocabulary = Vocabulary.count(e.instruction for e in episodes)
  atlas = Atlas(corpus.scans.values(), {e.join for e in episodes if e.join})
  tokens = [vocabulary.encode(e.instruction, 80) for e in episodes]
  sizes = {"vocabulary_size": len(vocabulary), "image_width": store.width}
  return types.SimpleNamespace(
    models={
      name: jax.device_get(spec.build(**sizes, rngs=nnx.Rngs(0)))
      for name, spec in SPECS.items()
    },
    world=atlas.world(store),
    tasks=atlas.tasks(episodes, tokens),
  )


def course(parts, kind):
  """Returns a model, its loss, what that does not train, and a batch."""
  order = Shuffled(len(parts.tasks.goal), 16, seed=0)
  batch = batches.paired(functools.partial(select, parts.tasks), order)
  objective = Objective(step_cap=12, reward="shaped")
  if kind == "speaker":
    return parts.models[kind], speaking.speaker_loss, parts.world, batch(0)[0]
  if kind != "back-translation":
    loss = functools.partial(navigation_loss, objective=objective)
    return parts.models[kind], loss, parts.world, batch(0)
  loss = functools.partial(
    back_translation.back_translation_loss,
    objective=objective,
    options=back_translation.BackTranslation(),
  )
  fixed = parts.world, parts.models["speaker"]
  return parts.models["follower"], loss, fixed, (batch(0), batch(1))


@pytest.mark.parametrize(
  "kind", ["follower", "prevalent", "speaker", "back-translation"]
)
def test_devices_and_lanes_change_neither_losses_nor_gradients(parts, kind):
  model, loss, fixed, batch = course(parts, kind)
  optimizer = optax.sgd(1.0)  # So that the step is minus the gradient.
  results = []
  for devices, lanes in [(1, None), (4, 3 if kind != "speaker" else 1)]:
    mesh = mesh_lib.make_mesh(jax.devices("cpu")[:devices])
    state = update.initial_state(model, optimizer, jax.random.key(0))
    arguments = (
      *mesh_lib.replicate(mesh, (state, fixed)),
      mesh_lib.split(mesh, batch),
    )
    step = update.make_update(
      mesh, optimizer, functools.partial(loss, lanes=lanes)
    )
    step = step.lower(*arguments).compile()
    with jax.transfer_guard("disallow"):
      state, metrics = step(*arguments)
    results.append(jax.device_get((state.agent, metrics)))
  assert results[0][1]["gradient_norm"] > 0.1
  assert_trees_close(results[1], results[0], rtol=1e-4, atol=1e-4)

  lines = step.as_text().splitlines()
  reductions = [line for line in lines if " all-reduce(" in line]
  assert reductions
  assert not any("while" in line for line in reductions)
  assert not any("callback" in line for line in lines if "custom-call" in line)


def outputs(model, world, tasks, ids, guided=0):
  """Runs an agent or the speaker with dropout on."""
  noise = Noise.for_examples(jax.random.key(0), ids)
  if hasattr(model, "describe"):
    logits = model.logits(world, tasks, noise, 4)
    return speaking.surprises(logits, tasks.tokens[:, 1:]).sum(1)
  return rollout(
    model, world, tasks, noise, step_cap=14, lanes=4, guided=guided
  )


@pytest.mark.parametrize("kind", ["follower", "oscar", "speaker"])
def test_gradient_with_dropout_matches_finite_differences(parts, kind):
  """The backward pass must draw the same masks as the forward pass did."""
  model, tasks = parts.models[kind], select(parts.tasks, np.arange(-6, 0))

  @jax.jit
  @jax.value_and_grad
  def loss(model, world, tasks):
    result = outputs(model, world, tasks, jnp.arange(6), guided=6)
    if kind == "speaker":
      return result.mean()
    return losses.imitation(result) + result.values.sum()

  _, gradients = loss(model, parts.world, tasks)
  norm = optax.tree.norm(gradients)
  ahead, behind = (
    loss(
      optax.tree.add_scale(model, size / norm, gradients), parts.world, tasks
    )[0]
    for size in (1e-3, -1e-3)
  )
  np.testing.assert_allclose((ahead - behind) / 2e-3, norm, rtol=1e-2)


@pytest.mark.parametrize("kind", SPECS)
def test_an_episode_ignores_its_companions_and_padding(parts, kind):
  run = functools.partial(jax.jit(outputs), parts.models[kind], parts.world)
  ids = np.arange(len(parts.tasks.goal) - 10, len(parts.tasks.goal))
  together = run(select(parts.tasks, ids), ids)
  alone = select(parts.tasks, ids[3:4])
  alone = alone.replace(
    tokens=alone.tokens[alone.tokens != PAD][None],
    path=alone.path[alone.path >= 0][None],
  )
  assert alone.tokens.shape[1] < parts.tasks.tokens.shape[1]
  assert alone.path.shape[1] < parts.tasks.path.shape[1]
  assert_trees_close(
    run(alone, ids[3:4]), select(together, np.s_[3:4]), rtol=1e-5, atol=1e-5
  )


def test_the_speaker_writes_well_formed_instructions(parts):
  speaker = jax.tree.map(jnp.asarray, parts.models["speaker"])
  speaker.decoder.projection.bias[jnp.array([PAD, UNK])] = 100.0
  tokens = jax.jit(
    lambda *a: speaker.describe(*a, Noise(), max_tokens=9, lanes=3)
  )(parts.world, select(parts.tasks, np.arange(8)))
  assert tokens.shape == (8, 9)
  for row in tokens.tolist():
    end = row.index(EOS)
    assert row[0] == parts.tasks.tokens[0, 0]
    assert not {PAD, UNK} & set(row[:end])
    assert not any(row[end + 1 :])


def test_returns_are_discounted_and_bootstrapped():
  returns = losses.discounted_returns(
    jnp.array([[1.0, 2, 0], [1, 1, 1]]), jnp.array([0.0, 8]), 0.5
  )
  np.testing.assert_allclose(returns, [[2, 2, 0], [2.75, 3.5, 5]])


def test_each_pass_has_every_episode_once():
  def order(seed, steps, stream=0):
    return np.concatenate([Shuffled(10, 6, seed, stream)[s] for s in steps])

  passes = order(0, range(5)).reshape(3, 10)
  assert (np.sort(passes) == np.arange(10)).all()
  assert (passes[0] != passes[1]).any()
  assert (order(0, [4]) == passes[2, 4:]).all()
  assert (order(1, [0]) != passes[0, :6]).any()
  assert (order(0, [0], stream=1) != passes[0, :6]).any()
