"""A run in its workdir: start or resume it, then write and show its results."""

import contextlib
import dataclasses
import pathlib

from rem_jax.data import predictions
from rem_jax.data.episodes import Corpus
from rem_jax.data.features import FeatureStore
from rem_jax.data.vocabulary import Vocabulary
from rem_jax.experiment import Experiment
from rem_jax.runtime import files, results
from rem_jax.runtime import workdir as workdir_lib
from rem_jax.runtime.checkpoints import Checkpoints
from rem_jax.runtime.errors import InputError
from rem_jax.settings import Settings
from rem_jax.training.update import TrainState

_FREE_ON_RESUMING = (
  "config.num_steps",
  "config.checkpoint_every",
  "config.log_every",
  "config.cpu_lanes",
  "config.scored_checkpoint",
  "config.features.path",  # Their digest is compared instead.
)
_FIXED_ON_SCORING = (
  "config.agent.",
  "config.max_tokens",
  "config.optimizer.name",
  "config.best_",
  "inputs.features",
)
_CONTROL_SPLIT = "val_unseen"


def run(
  settings: Settings,
  corpus: Corpus,
  features: FeatureStore,
  workdir: pathlib.Path,
  *,
  train: bool = True,
) -> results.Results:
  """Trains or resumes if asked to, then scores a checkpoint."""
  identity = {
    "config": dataclasses.asdict(settings),
    "inputs": {"dataset": corpus.digest, "features": features.digest},
  }

  def must_match(key: str) -> bool:
    if train:
      return key not in _FREE_ON_RESUMING
    return key.startswith(_FIXED_ON_SCORING)

  started = workdir_lib.holds_run(workdir, identity, must_match)
  if not train and not started:
    raise InputError(f"{workdir}: holds no run to evaluate")
  words = workdir / "vocab.txt"
  needed = words.exists() or (workdir / "checkpoints").exists()
  vocabulary = Vocabulary.read(words) if needed else None
  experiment = Experiment(settings, corpus, features, vocabulary)
  if train:
    workdir_lib.record(workdir, identity)
    experiment.vocabulary.write(words)

  with contextlib.closing(Checkpoints(workdir, writing=train)) as checkpoints:
    if train:
      experiment.train(checkpoints, workdir)
    if settings.scored_checkpoint == "best":
      step = checkpoints.best_step()
      why = f"the best by {settings.best_split} {settings.best_metric}"
    else:
      step, why = checkpoints.latest_step(), "the last one"
    if step is None:
      raise InputError(f"{workdir}: holds no checkpoint yet")
    state = checkpoints.restore(step, experiment.initial_state())
  print(f"Scoring the checkpoint of step {step}, {why}.")
  return _report(experiment, state, workdir)


def _report(
  experiment: Experiment, state: TrainState, workdir: pathlib.Path
) -> results.Results:
  trajectories = experiment.navigate(state)
  for split, walked in trajectories.items():
    path = workdir / "predictions" / f"{split}.json"
    predictions.write(path, experiment.validation[split], walked)
  scores = experiment.score(trajectories)
  controls = experiment.score_controls(state, _CONTROL_SPLIT)
  files.write_json(workdir / "results.json", scores)
  files.write_json(workdir / "controls.json", controls)
  print(f"\n{results.table(controls, f'{_CONTROL_SPLIT} controls')}")
  print(f"\n{results.table(scores)}")
  return scores
