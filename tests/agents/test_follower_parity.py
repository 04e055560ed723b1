"""The follower, rollout and losses against the PyTorch reference's outputs."""

import dataclasses
import functools
import json
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from rem_jax.agents.follower import Follower, FollowerSpec
from rem_jax.data import annotations, features
from rem_jax.data.vocabulary import Vocabulary
from rem_jax.runtime.noise import Noise
from rem_jax.training import evaluation, losses, update
from rem_jax.training.rollout import rollout
from rem_jax.world import walking
from rem_jax.world.atlas import Atlas
from tests.helpers import batched

pytestmark = pytest.mark.parity
close = functools.partial(np.testing.assert_allclose, rtol=0, atol=5e-5)

LINEAR_LAYERS = {
  "encoder.to_state": "encoder.encoder2decoder",
  "decoder.action": "decoder.embedding.0",
  "decoder.view_query": "decoder.feat_att_layer.linear_in",
  "decoder.consult.query": "decoder.attention_layer.linear_in",
  "decoder.consult.merge": "decoder.attention_layer.linear_out",
  "decoder.candidate_query": "decoder.candidate_att_layer.linear_in",
  "critic.hidden": "critic.state2value.0",
  "critic.value": "critic.state2value.3",
}
LSTM_CELLS = {
  "encoder.lstm.forward": "encoder.lstm.{}_l0",
  "encoder.lstm.backward": "encoder.lstm.{}_l0_reverse",
  "decoder.lstm": "decoder.lstm.{}",
}


def reference_names(path):
  """Returns the reference tensors that make up one of our parameters."""
  name = jax.tree_util.keystr(path[:-1], simple=True, separator=".")
  module, kind = name.rsplit(".", 1)
  if kind == "embedding":
    return [f"{name}.weight"]
  stem = "weight" if kind == "kernel" else "bias"
  if module in LSTM_CELLS:
    return [LSTM_CELLS[module].format(f"{stem}_{s}") for s in ("ih", "hh")]
  return [f"{LINEAR_LAYERS[module]}.{stem}"]


def as_ours(name, tensor):
  return tensor if name == "encoder.embedding.weight" else tensor.T


@pytest.fixture(scope="module")
def case(test_data, tmp_path_factory):
  root = test_data / "parity"
  expected = json.loads((root / "envdrop/expected.json").read_text())
  sizes = json.loads((root / "envdrop/sizes.json").read_text())
  scans = {}
  read = annotations.read_episodes(root / "episodes.json", root, scans)
  by_id = {episode.instr_id: episode for episode in read}
  episodes = [by_id[e["instr_id"]] for e in expected["episodes"]]
  vocabulary = Vocabulary.read(root / "envdrop/vocab.txt")
  tokens = [vocabulary.encode(e.instruction, 80) for e in episodes]
  assert tokens == [e["tokens"] for e in expected["episodes"]]

  spec = FollowerSpec(
    word_width=sizes["word_embedding"],
    hidden_width=sizes["hidden"],
    action_width=sizes["action_embedding"],
    angle_copies=sizes["angle"] // 4,
  )
  blank = Follower(
    spec, vocabulary_size=len(vocabulary), image_width=24, rngs=nnx.Rngs(0)
  )
  weights = np.load(root / "envdrop/weights.npz")

  def load(path, leaf):
    parts = [as_ours(name, weights[name]) for name in reference_names(path)]
    return jnp.concatenate(parts).reshape(leaf.shape)

  atlas = Atlas(scans.values())
  cache = tmp_path_factory.mktemp("parity")
  store = features.from_tsv(root / "features.tsv", cache, "float32")
  tasks = atlas.tasks(episodes, tokens)

  def replayed(episode, recorded):
    steps = recorded["sampled"]["steps"]
    moves = [step["action"] for step in steps if step["action"] != "STOP"]
    return dataclasses.replace(episode, path=(episode.path[0], *moves))

  replays = list(map(replayed, episodes, expected["episodes"]))
  return types.SimpleNamespace(
    root=root,
    expected=expected,
    agent=jax.tree.map_with_path(load, blank),
    atlas=atlas,
    world=jax.tree.map(jnp.asarray, atlas.world(store)),
    tasks=tasks,
    replays=atlas.tasks(replays, tokens).replace(goal=tasks.goal),
    cap=sizes["step_cap"],
  )


@functools.partial(jax.jit, static_argnames=("cap", "guided", "lanes"))
def walk(agent, world, tasks, cap, guided=8, lanes=3):
  return rollout(
    agent, world, tasks, Noise(), step_cap=cap, lanes=lanes, guided=guided
  )


def check_steps(case, walked, kind):
  for i, episode in enumerate(case.expected["episodes"]):
    steps = episode[kind]["steps"]
    assert walked.live[i].sum() == len(steps)
    for t, step in enumerate(steps):
      here = walked.walkers.viewpoint[i, t]
      assert case.atlas.places[here][1] == step["viewpoint"]
      assert walked.walkers.view[i, t] == step["view_index"]
      assert walked.walkers.stopped[i, t + 1] == (step["action"] == "STOP")
      close(walked.logits[i, t][walked.logits[i, t] > -1e8], step["logits"])


def test_observations(case):
  recorded = np.load(case.root / "observations.npz")
  walked = walk(case.agent, case.world, case.tasks, case.cap)
  observe = batched(walking.observe, case.world)
  compared = 0
  for t in range(case.cap):
    walkers = jax.tree.map(lambda x, t=t: x[:, t], walked.walkers)
    seen = jax.device_get(observe(case.tasks.scene, walkers))
    for i in np.flatnonzero(walked.live[:, t]):
      legal = seen.legal[i, :-1]
      ours = {
        "panorama": np.c_[
          seen.panorama[i], np.tile(seen.panorama_angles[i], 4)
        ],
        "candidates": np.r_[
          np.c_[seen.candidates[i], np.tile(seen.candidate_angles[i], 4)][
            legal
          ],
          np.zeros((1, 40)),
        ],
        "action_input": np.tile(seen.own_angles[i], 4),
      }
      for name, value in ours.items():
        key = f"{case.expected['episodes'][i]['instr_id']}.{t}.{name}"
        close(value, recorded[key], atol=1e-5)
        compared += 1
  assert compared == len(recorded)


def test_teacher_forced_logits(case):
  walked = walk(case.agent, case.world, case.tasks, case.cap)
  check_steps(case, jax.device_get(walked), "teacher")


def test_greedy_walks(case):
  walked = jax.device_get(walk(case.agent, case.world, case.tasks, case.cap, 0))
  check_steps(case, walked, "greedy")
  ours = evaluation.trajectories(case.atlas, walked.walkers)
  for trajectory, episode in zip(ours, case.expected["episodes"], strict=True):
    # The reference lists turns on the spot too; we list arrivals.
    poses = episode["greedy"]["trajectory"]
    arrivals = [
      p for i, p in enumerate(poses) if not i or p[0] != poses[i - 1][0]
    ]
    assert [p[0] for p in trajectory] == [p[0] for p in arrivals]
    close([p[1:] for p in trajectory], [p[1:] for p in arrivals], atol=1e-5)


def test_sampled_values_rewards_and_returns(case):
  walked = walk(case.agent, case.world, case.replays, case.cap)
  rewards = losses.rewards(case.world, case.replays, walked)
  returns = losses.discounted_returns(rewards, walked.bootstrap, 0.9)
  walked = jax.device_get(walked)
  check_steps(case, walked, "sampled")
  ours = {
    "log_prob": walked.log_probs,
    "entropy": walked.entropies,
    "value": walked.values,
    "reward": rewards,
    "return": returns,
  }
  for i, episode in enumerate(case.expected["episodes"]):
    close(walked.bootstrap[i], episode["sampled"]["bootstrap"] or 0)
    for name, values in ours.items():
      theirs = [step[name] for step in episode["sampled"]["steps"]]
      close(values[i, : len(theirs)], theirs)


@pytest.mark.parametrize("lanes", [3, None])
def test_losses_and_gradients(case, lanes):
  def loss(agent):
    shares = update.loss_shares(
      case.world,
      case.replays,
      guided=walk(agent, case.world, case.tasks, case.cap, lanes=lanes),
      sampled=walk(agent, case.world, case.replays, case.cap, lanes=lanes),
      objective=update.Objective(),
    )
    return shares["loss"], shares

  gradients, shares = jax.jit(jax.grad(loss, has_aux=True))(case.agent)
  close(shares["il_loss"], case.expected["il_loss"])
  close(shares["rl_loss"], case.expected["a2c_loss"])

  recorded = np.load(case.root / "envdrop/gradients.npz")
  unchecked = set(recorded)
  for path, gradient in jax.tree.leaves_with_path(gradients):
    remaining = np.ravel(gradient)
    for name in reference_names(path):
      theirs = as_ours(name, recorded[name]).ravel()
      ours, remaining = np.split(remaining, [theirs.size])
      assert np.linalg.norm(ours - theirs) <= 1e-5 + 1e-3 * np.linalg.norm(
        theirs
      )
      unchecked.remove(name)
  assert not unchecked


def test_published_size_has_the_references_live_parameters():
  agent = nnx.eval_shape(
    lambda: Follower(
      FollowerSpec(), vocabulary_size=992, image_width=2048, rngs=nnx.Rngs(0)
    )
  )
  sizes = [
    sum(leaf.size for leaf in jax.tree.leaves(module))
    for module in (agent.encoder, agent.decoder, agent.critic)
  ]
  never_used = 2 * 512 * (512 + 2176)
  assert sizes == [1_569_280, 11_415_616 - never_used, 263_169]
