"""A run in its workdir: start or resume its stages, then report on them."""

import contextlib

from rem_jax import courses, identity, stages, training_data
from rem_jax.data.augmented import Augmented
from rem_jax.data.episodes import Corpus
from rem_jax.data.features import FeatureStore
from rem_jax.experiment import Experiment
from rem_jax.runtime import precision
from rem_jax.runtime import workdir as workdir_lib
from rem_jax.runtime.errors import InputError
from rem_jax.runtime.results import Results
from rem_jax.runtime.storage import Path
from rem_jax.settings import EnvDropSettings, Settings
from rem_jax.stage_run import Choice, StageRun
from rem_jax.stages import FINAL, FOLLOWER, SPEAKER


def run(
  settings: Settings,
  corpus: Corpus,
  features: FeatureStore,
  workdir: Path,
  *,
  train: bool = True,
) -> Results:
  """Trains or resumes if asked to, then scores each stage that has begun.

  Returns the scores of the last of those.
  """
  # Scoring changes no checkpoint, so it may look in on a live run.
  held = workdir_lib.occupied(workdir) if train else contextlib.nullcontext()
  with held, precision.applied(settings.precision):
    return _run(settings, corpus, features, workdir, train)


def _run(
  settings: Settings,
  corpus: Corpus,
  features: FeatureStore,
  workdir: Path,
  train: bool,
) -> Results:
  augmented = training_data.augmented(settings, corpus) if train else None
  current = identity.of(
    settings,
    dataset=corpus.digest,
    features=features.digest,
    feature_width=features.width,
    augmented=augmented.digest if augmented else "",
  )
  stored = identity.check(workdir, current, train=train)
  if not stored and not train:
    raise InputError(f"{workdir}: holds no run to evaluate")
  plan, words = stages.plan(settings), workdir / "vocab.txt"
  saved = any((workdir / folder / "checkpoints").exists() for folder in plan)
  vocabulary = (
    settings.tokenizer.read(words) if saved or words.exists() else None
  )
  if stored and vocabulary:
    workdir_lib.check_vocabulary(workdir, stored, vocabulary.words)
  experiment = Experiment(settings, corpus, features, vocabulary)
  runs = {f: StageRun(experiment, stage, workdir) for f, stage in plan.items()}

  def claim_workdir() -> None:
    workdir_lib.record(workdir, current, experiment.vocabulary.words)

  if train and isinstance(settings, EnvDropSettings):
    assert augmented
    _check_starting_points(runs)
    claim_workdir()
    _train_envdrop(
      experiment, runs, augmented, settings.back_translation.start_from
    )
  elif train:
    final = runs[FINAL]
    # Pretrained weights may be refused, which must leave the workdir free.
    start = experiment.new_model(final.stage) if final.step() is None else None
    claim_workdir()
    if not final.finished:
      final.train(courses.navigation(experiment, augmented), start)

  scores = [
    run.report(_scored(settings, folder))
    for folder, run in runs.items()
    if run.step() is not None
  ]
  if not scores:
    raise InputError(f"{workdir}: holds no checkpoint yet")
  return scores[-1]


def _check_starting_points(runs: dict[str, StageRun]) -> None:
  for folder, imported_to in (SPEAKER, SPEAKER), (FOLLOWER, FINAL):
    if not runs[folder].stage.num_steps and runs[imported_to].step() is None:
      raise InputError(
        f"config.back_translation.{folder}_steps_ratio is 0, so the {folder} "
        "must first be put in the workdir by rem_jax.convert"
      )


def _train_envdrop(
  experiment: Experiment,
  runs: dict[str, StageRun],
  paths: Augmented,
  start_from: Choice,
) -> None:
  """Once back-translation has used a stage, that stage trains no further."""
  speaker, follower, final = runs[SPEAKER], runs[FOLLOWER], runs[FINAL]
  if not final.step() and not speaker.finished:
    speaker.train(
      courses.speaking(experiment), experiment.new_model(speaker.stage)
    )
  start = None
  if final.step() is None:
    if not follower.finished:
      follower.train(
        courses.navigation(experiment), experiment.new_model(follower.stage)
      )
    start = follower.model(start_from, like=final)
  if not final.finished:
    frozen = speaker.model(start_from)
    final.train(courses.back_translation(experiment, frozen, paths), start)


def _scored(settings: Settings, folder: str) -> Choice:
  if isinstance(settings, EnvDropSettings) and folder != FINAL:
    return settings.back_translation.start_from
  return settings.scored_checkpoint
