"""Puts a config's data on the devices, and trains and walks an agent there."""

import pathlib
from collections.abc import Sequence

import jax
import numpy as np
from flax import nnx

from rem_jax import datasets
from rem_jax.agents.follower import Follower
from rem_jax.data.episodes import Corpus, Episode
from rem_jax.data.features import FeatureStore
from rem_jax.data.predictions import Pose
from rem_jax.data.vocabulary import Vocabulary
from rem_jax.mixup import triplets
from rem_jax.runtime import loop
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime.checkpoints import Checkpoints
from rem_jax.runtime.errors import InputError
from rem_jax.runtime.results import Results
from rem_jax.settings import Settings
from rem_jax.training import controls, evaluation, update
from rem_jax.training.batches import Batches, select
from rem_jax.training.optimizer import make_optimizer
from rem_jax.training.update import TrainState
from rem_jax.world import metrics
from rem_jax.world.atlas import Atlas
from rem_jax.world.tables import Task

_ACCELERATOR_LANES = 64


class Experiment:
  """A config's data on the devices, and its compiled functions."""

  def __init__(
    self,
    settings: Settings,
    corpus: Corpus,
    features: FeatureStore,
    vocabulary: Vocabulary | None = None,
  ):
    self.settings = settings
    self.mesh = mesh_lib.make_mesh()
    if settings.batch_size % self.mesh.size:
      raise InputError(
        f"config.batch_size={settings.batch_size} must be a multiple of the "
        f"number of devices, {self.mesh.size}"
      )
    self.vocabulary = vocabulary or Vocabulary.count(
      (episode.instruction for episode in corpus.splits["train"]),
      settings.min_word_count,
    )
    self.training = _in_order(_training_episodes(settings, corpus))
    self.validation = {
      split: _in_order(corpus.splits[split])
      for split in datasets.VALIDATION_SPLITS
    }
    self._scans = corpus.scans
    used = {e.scan for split in self.validation.values() for e in split}
    used |= {e.scan for e in corpus.splits["train"]}
    self.atlas = Atlas(
      (corpus.scans[name] for name in sorted(used)),
      {episode.join for episode in self.training if episode.join},
    )
    tables = self.atlas.world(
      features,
      align_orientation=settings.mixup.align_orientation,
      replaced_columns=settings.mixup.replaced_columns,
    )
    self.world = mesh_lib.replicate(self.mesh, tables)
    on_cpu = mesh_lib.platform(self.mesh) == "cpu"
    # An accelerator takes about as long for a few lanes as for many.
    wide = max(_ACCELERATOR_LANES, settings.batch_size // self.mesh.size)
    self.lanes = settings.cpu_lanes if on_cpu else wide
    self.optimizer = make_optimizer(
      settings.optimizer, settings.num_steps, Follower.clipped_modules
    )
    self._validation_tasks = self.tasks(
      [episode for split in self.validation.values() for episode in split]
    )
    self._navigate = evaluation.make_navigator(
      self.mesh,
      self.atlas,
      self.world,
      step_cap=settings.objective.step_cap,
      lanes=settings.cpu_lanes if on_cpu else None,
    )

    @jax.jit
    def initial_state() -> TrainState:
      weights_key, run_key = jax.random.split(jax.random.key(settings.seed))
      agent = Follower(
        settings.agent,
        vocabulary_size=len(self.vocabulary),
        image_width=features.width,
        rngs=nnx.Rngs(weights_key),
      )
      return update.initial_state(agent, self.optimizer, run_key)

    self.initial_state = lambda: mesh_lib.replicate(self.mesh, initial_state())

  def tasks(self, episodes: Sequence[Episode]) -> Task:
    limit = self.settings.max_tokens
    tokens = [self.vocabulary.encode(e.instruction, limit) for e in episodes]
    return self.atlas.tasks(episodes, tokens)

  def train(self, checkpoints: Checkpoints, workdir: pathlib.Path) -> None:
    settings = self.settings
    mixed = sum(episode.join is not None for episode in self.training)
    print(
      f"Training on {len(self.training) - mixed:,} original and {mixed:,} "
      f"mixed instructions, on {mesh_lib.describe(self.mesh)}.",
      flush=True,
    )
    batches = Batches(
      self.tasks(self.training), settings.batch_size, settings.seed
    )
    compiled = update.make_update(
      self.mesh, self.optimizer, settings.objective, self.lanes
    )

    def step(state: TrainState, done: int) -> tuple[TrainState, update.Metrics]:
      batch = mesh_lib.split(self.mesh, batches[done])
      with jax.transfer_guard("disallow"):
        return compiled(state, self.world, batch)

    loop.train(
      self.initial_state(),
      step,
      lambda state: self.score(self.navigate(state)),
      schedule=loop.Schedule(
        num_steps=settings.num_steps,
        log_every=settings.log_every,
        checkpoint_every=settings.checkpoint_every,
        best_by=(settings.best_split, settings.best_metric),
      ),
      checkpoints=checkpoints,
      workdir=workdir,
    )

  def navigate(self, state: TrainState) -> dict[str, list[list[Pose]]]:
    """Returns the greedy trajectories of each validation split."""
    walked = iter(self._navigate(state.agent, self._validation_tasks))
    return {
      split: [next(walked) for _ in episodes]
      for split, episodes in self.validation.items()
    }

  def score(self, trajectories: dict[str, list[list[Pose]]]) -> Results:
    return {
      split: self._summarize(split, walked)
      for split, walked in trajectories.items()
    }

  def score_controls(self, state: TrainState, split: str) -> Results:
    """Scores two agents that cannot follow the instructions, for comparison."""
    rng = np.random.default_rng(self.settings.seed)
    sizes = [len(episodes) for episodes in self.validation.values()]
    in_split = np.repeat(list(self.validation), sizes) == split
    tasks = select(self._validation_tasks, np.flatnonzero(in_split))
    moves = round(np.mean([len(e.path) - 1 for e in self.training]))
    wandered = controls.random_walk(self.world, tasks, moves, rng)
    misled = self._navigate(state.agent, controls.swap_instructions(tasks, rng))
    return {
      "random agent": self._summarize(
        split, evaluation.trajectories(self.atlas, wandered)
      ),
      "shuffled instructions": self._summarize(split, misled),
    }

  def _summarize(
    self, split: str, walked: list[list[Pose]]
  ) -> dict[str, float]:
    walks = [[pose[0] for pose in trajectory] for trajectory in walked]
    measured = metrics.measure(self._scans, self.validation[split], walks)
    return metrics.summarize(measured)


def _in_order(episodes: Sequence[Episode]) -> list[Episode]:
  """TFDS shuffles records; a run must not depend on how they were read."""
  return sorted(episodes, key=lambda episode: episode.instr_id)


def _training_episodes(settings: Settings, corpus: Corpus) -> list[Episode]:
  episodes = corpus.splits["train"]
  if settings.mixup.mode == "paper":
    recipe = settings.mixup.recipe
    mixed = (
      corpus.splits.get(datasets.MIXED_SPLIT)
      if recipe == triplets.Recipe()
      else triplets.mix(corpus.scans, episodes, recipe)
    )
    if not mixed:
      raise InputError(
        "No two training scans can be mixed: that takes edges of one slope "
        "at which an aligned instruction can be cut. Try "
        "--config.mixup.key_edges=false or --config.mixup.mode=off."
      )
    episodes = episodes + mixed
  longest = max(episodes, key=lambda episode: len(episode.path))
  cap = settings.objective.step_cap
  if len(longest.path) > cap:
    raise InputError(
      f"Training instruction {longest.instr_id} takes {len(longest.path)} "
      f"decisions, but config.objective.step_cap is {cap}"
    )
  return episodes
