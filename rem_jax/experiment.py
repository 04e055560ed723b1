"""Trains and scores an agent, given settings, plain records and features."""

import contextlib
import dataclasses
import pathlib
from collections.abc import Sequence

import jax
from flax import nnx

from rem_jax import datasets
from rem_jax.agents.follower import Follower
from rem_jax.data import predictions
from rem_jax.data.episodes import Corpus, Episode
from rem_jax.data.features import FeatureStore
from rem_jax.data.predictions import Pose
from rem_jax.data.vocabulary import Vocabulary
from rem_jax.mixup import triplets
from rem_jax.runtime import files, loop
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime import workdir as workdir_lib
from rem_jax.runtime.checkpoints import Checkpoints
from rem_jax.runtime.errors import InputError
from rem_jax.runtime.results import Results
from rem_jax.settings import Settings
from rem_jax.training import evaluation, update
from rem_jax.training.batches import Batches
from rem_jax.training.optimizer import make_optimizer
from rem_jax.training.update import TrainState
from rem_jax.world import metrics
from rem_jax.world.atlas import Atlas
from rem_jax.world.tables import Task

# These do not change what a checkpoint means, so a workdir accepts new values.
_MAY_CHANGE = (
  "config.num_steps",
  "config.checkpoint_every",
  "config.log_every",
  "config.cpu_lanes",
  "config.scored_checkpoint",
  "config.features.path",
)


def run(
  settings: Settings,
  corpus: Corpus,
  features: FeatureStore,
  workdir: pathlib.Path,
  *,
  train: bool = True,
) -> Results:
  """Trains or resumes if asked to, then scores a checkpoint.

  Writes `results.json` and `predictions/<split>.json` in `workdir`.
  """
  identity = {
    "config": dataclasses.asdict(settings),
    "inputs": {"dataset": corpus.digest, "features": features.digest},
  }
  # Trained agents may be scored on other annotations.
  may_change = _MAY_CHANGE if train else (*_MAY_CHANGE, "inputs.dataset")
  workdir_lib.check(workdir, identity, may_change)
  vocabulary_path = workdir / "vocab.txt"
  resuming = (workdir / "config.json").exists()
  if not train and not resuming:
    raise InputError(f"{workdir}: holds no run to evaluate")
  vocabulary = Vocabulary.read(vocabulary_path) if resuming else None
  experiment = Experiment(settings, corpus, features, vocabulary)
  if train:
    experiment.vocabulary.write(vocabulary_path)
    workdir_lib.claim(workdir, identity, may_change)

  state = experiment.initial_state()
  with contextlib.closing(Checkpoints(workdir)) as checkpoints:
    if train:
      experiment.train(state, checkpoints, workdir)
      state = experiment.initial_state()  # The update consumed the first.
    use_best = settings.scored_checkpoint == "best"
    step = checkpoints.best_step() if use_best else checkpoints.latest_step()
    if step is None:
      raise InputError(f"{workdir}: holds no checkpoint yet")
    state = checkpoints.restore(step, state)

  chosen = f"best {settings.best_split} {settings.best_metric}"
  print(
    f"Scoring step {step} ({chosen if use_best else 'the last checkpoint'})."
  )
  trajectories = experiment.navigate(state)
  for split, walked in trajectories.items():
    path = workdir / "predictions" / f"{split}.json"
    predictions.write(path, experiment.validation[split], walked)
  results = experiment.score(trajectories)
  files.write_json(workdir / "results.json", results)
  return results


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
    self.lanes = mesh_lib.lanes_for(self.mesh, settings.cpu_lanes)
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
      lanes=self.lanes,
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

  def train(
    self, state: TrainState, checkpoints: Checkpoints, workdir: pathlib.Path
  ) -> None:
    settings = self.settings
    mixed = sum(episode.join is not None for episode in self.training)
    print(
      f"Training on {len(self.training) - mixed:,} original and {mixed:,} mixed "
      f"instructions, on {self.mesh.size} x {jax.devices()[0].device_kind}.",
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
      state,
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
    results = {}
    for split, walked in trajectories.items():
      walks = [[pose[0] for pose in trajectory] for trajectory in walked]
      measured = metrics.measure(self._scans, self.validation[split], walks)
      results[split] = metrics.summarize(measured)
    return results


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
        "No two training scans can be mixed: that takes edges of the same slope "
        "at which an aligned instruction can be cut. Try "
        "--config.mixup.key_edges=false or --config.mixup.mode=off."
      )
    episodes = episodes + mixed
  longest = max(episodes, key=lambda episode: len(episode.path))
  if len(longest.path) > settings.objective.step_cap:
    raise InputError(
      f"Training instruction {longest.instr_id} takes {len(longest.path)} "
      f"decisions, but config.objective.step_cap is {settings.objective.step_cap}"
    )
  return episodes
