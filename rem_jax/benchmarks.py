"""Times the real code paths at the published sizes."""

import contextlib
import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from rem_jax.agents.follower import Follower
from rem_jax.agents.interface import Decision
from rem_jax.data.episodes import Corpus
from rem_jax.data.features import FeatureStore
from rem_jax.data.vocabulary import PAD
from rem_jax.experiment import Experiment
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime.noise import Noise
from rem_jax.runtime.ragged import Tape
from rem_jax.settings import Mixup, Settings
from rem_jax.training import update
from rem_jax.training.batches import Batches
from rem_jax.training.optimizer import make_optimizer
from rem_jax.world.geometry import VIEWS
from rem_jax.world.tables import STOP
from rem_jax.world.walking import Observation

_WARM_UP = 3


@dataclasses.dataclass(frozen=True, kw_only=True)
class Workload:
  """The default lengths are those of the reference's untrained policy."""

  settings: Settings = Settings(mixup=Mixup(mode="off"))
  image_width: int = 2048
  mean_steps: float = 9.3
  longest_steps: int = 22
  repeats: int = 20
  profile_dir: str | None = None

  def sampled_lengths(self) -> list[int]:
    """Returns the decisions of each sampled episode, from 1 to the longest."""
    spread = self.longest_steps - 1
    power = spread / (self.mean_steps - 1) - 1
    quantiles = np.linspace(0, 1, self.settings.batch_size) ** power
    lengths = np.rint(1 + spread * quantiles).astype(int)
    return np.random.default_rng(0).permutation(lengths).tolist()


class Paced(nnx.Module):
  """Makes a follower's sampled episodes stop after set numbers of decisions.

  An update's cost depends on how long the policy walks, so timings can be
  compared only with that held equal. Only STOP's logit is touched.
  """

  clipped_modules: ClassVar[tuple[str, ...]] = ("follower",)

  def __init__(self, follower: Follower, lengths: list[int]):
    self.follower = follower
    self.lengths = tuple(lengths)

  def encode(
    self, tokens: Array, noise: Noise, lanes: int | None
  ) -> tuple[Any, Any]:
    memory, state = self.follower.encode(tokens, noise, lanes)
    lengths = jnp.array(self.lengths).reshape(-1, len(tokens) // 2)
    sampled = lengths[jax.lax.axis_index(mesh_lib.AXIS)]
    return memory, (state, jnp.concatenate([jnp.zeros_like(sampled), sampled]))

  def decide(
    self, memory: Any, state: Any, seen: Observation, noise: Noise, tape: Tape
  ) -> Decision:
    inner, left = state
    inner, logits, value = self.follower.decide(
      memory, inner, seen, noise, tape
    )
    push = jnp.select([left == 1, left > 1], [1e4, -1e4])
    return Decision((inner, left - 1), logits.at[:, STOP].add(push), value)


def ilrl_update(corpus: Corpus, workload: Workload) -> dict[str, Any]:
  """Times one IL+RL update, with the making and transfer of its batch."""
  settings = workload.settings
  experiment = Experiment(
    settings, corpus, _random_features(corpus, workload.image_width)
  )
  mesh, follower = experiment.mesh, experiment.initial_state().agent
  optimizer = make_optimizer(
    settings.optimizer, settings.num_steps, Paced.clipped_modules
  )
  paced = Paced(follower, workload.sampled_lengths())
  state = update.initial_state(paced, optimizer, jax.random.key(0))
  state = mesh_lib.replicate(mesh, state)
  batches = Batches(
    experiment.tasks(experiment.training), settings.batch_size, 0
  )
  compiled = update.make_update(
    mesh, optimizer, settings.objective, experiment.lanes
  )

  def start_update(step: int) -> Array:
    nonlocal state
    batch = mesh_lib.split(mesh, batches[step])
    state, metrics = compiled(state, experiment.world, batch)
    return metrics["live_steps"]

  started = time.perf_counter()
  start_update(0).block_until_ready()
  first_call = time.perf_counter() - started
  folder = workload.profile_dir
  with jax.profiler.trace(folder) if folder else contextlib.nullcontext():
    seconds, live_steps = _pipelined(start_update, workload.repeats)

  timed_steps = range(_WARM_UP, _WARM_UP + workload.repeats)
  tokens = statistics.mean(
    sum(int((half.tokens != PAD).sum()) for half in batches[step])
    for step in timed_steps
  )
  # Two operations per weight and use going forward, and four going back.
  flops = 6 * (
    tokens * _matrix_weights(follower.encoder.lstm)
    + live_steps * _matrix_weights((follower.decoder, follower.critic))
  )
  return {
    "seconds": statistics.median(seconds),
    "mean_seconds": statistics.mean(seconds),
    "compile_seconds": first_call - statistics.median(seconds),
    "live_steps": live_steps,
    "flops": flops,
    "device": mesh_lib.describe(mesh),
  }


BENCHMARKS: dict[str, Callable[[Corpus, Workload], dict[str, Any]]] = {
  "ilrl_update": ilrl_update,
}


def _pipelined(
  start: Callable[[int], Array], repeats: int
) -> tuple[list[float], float]:
  """Returns the seconds between finished steps, and the mean of their results.

  As in training, the host prepares the next step while the device is busy.
  """
  running = start(1)
  finished, results = [], []
  for step in range(2, _WARM_UP + repeats + 1):
    following = start(step)
    results.append(float(running))
    finished.append(time.perf_counter())
    running = following
  running.block_until_ready()
  return np.diff(finished)[-repeats:].tolist(), statistics.mean(
    results[-repeats:]
  )


def _matrix_weights(modules: Any) -> int:
  return sum(
    leaf.size
    for path, leaf in jax.tree.leaves_with_path(modules)
    if "kernel" in jax.tree_util.keystr(path)
  )


def _random_features(corpus: Corpus, width: int) -> FeatureStore:
  """Returns a different panorama for every viewpoint, so no cache can help."""
  places = [(s.name, v) for s in corpus.scans.values() for v in s.viewpoints]
  rng = np.random.default_rng(0)
  pool = rng.random((4096, width), np.float32).astype(np.float16)
  values = pool[rng.integers(len(pool), size=(len(places), VIEWS))]
  return FeatureStore("random features", places, values)
