"""Times one update of each kind, with the making and transfer of its batch."""

import contextlib
import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rem_jax import courses, stages, training_data
from rem_jax.benchmarks import flops, stand_ins
from rem_jax.benchmarks.pacing import PacedAgent, PacedSpeaker
from rem_jax.data.episodes import Corpus
from rem_jax.data.vocabulary import PAD
from rem_jax.experiment import Experiment
from rem_jax.runtime import mesh as mesh_lib
from rem_jax.runtime.errors import InputError
from rem_jax.runtime.optimizer import make_optimizer
from rem_jax.settings import EnvDropSettings, Mixup, Settings, VlnBertSettings
from rem_jax.training import update
from rem_jax.world.tables import NO_EDGE

_WARM_UP = 3
_SPOKEN_WORDS = 12, 46  # The speaker's shortest and longest; R2R's mean is 29.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Workload:
  """The default lengths are those of the references' untrained policies."""

  settings: Settings
  stage: str = stages.FINAL
  image_width: int = 2048
  mean_steps: float = 9.3
  longest_steps: int = 22
  repeats: int = 20
  profile_dir: str | None = None

  def __post_init__(self) -> None:
    cap = self.settings.objective.step_cap
    if not 1 < self.mean_steps <= self.longest_steps <= cap:
      raise InputError(
        f"Need 1 < --mean_steps ({self.mean_steps}) <= --longest_steps "
        f"({self.longest_steps}) <= the step cap ({cap})"
      )

  def sampled_lengths(self) -> list[int]:
    """Returns the decisions of each sampled episode, from 1 to the longest."""
    spread = self.longest_steps - 1
    power = spread / (self.mean_steps - 1) - 1
    quantiles = np.linspace(0, 1, self.settings.batch_size) ** power
    lengths = np.rint(1 + spread * quantiles).astype(int)
    return np.random.default_rng(0).permutation(lengths).tolist()

  def measure(self, corpus: Corpus) -> dict[str, Any]:
    experiment = stand_ins.experiment(self.settings, corpus, self.image_width)
    stage = stages.plan(self.settings)[self.stage]
    model, course, count_flops = self._prepare(experiment, stage, corpus)
    optimizer = make_optimizer(
      stage.optimizer, stage.num_steps, model.clipped_modules
    )
    state = update.initial_state(model, optimizer, jax.random.key(0))
    state = mesh_lib.replicate(experiment.mesh, state)
    step = course.compile(experiment, optimizer)

    def start_update(done: int) -> jax.Array:
      nonlocal state
      state, metrics = step(state, done)
      return metrics["live_steps"]

    started = time.perf_counter()
    start_update(0).block_until_ready()
    first_call = time.perf_counter() - started
    folder = self.profile_dir
    with jax.profiler.trace(folder) if folder else contextlib.nullcontext():
      seconds, live_steps = _pipelined(start_update, self.repeats)
    return {
      "seconds": statistics.median(seconds),
      "mean_seconds": statistics.mean(seconds),
      "compile_seconds": first_call - statistics.median(seconds),
      "live_steps": live_steps,
      "flops": count_flops(live_steps),
      "device": mesh_lib.describe(experiment.mesh),
    }

  def _prepare(
    self, experiment: Experiment, stage: stages.Stage, corpus: Corpus
  ) -> tuple[Any, courses.Course, Callable[[float], float]]:
    """Returns the model, its course, and its FLOPs given the live steps."""
    size, tasks = self.settings.batch_size, experiment.training_tasks
    tokens = size * float((tasks.tokens != PAD).sum(1).mean())
    places = tasks.path[tasks.path != NO_EDGE]
    exits = (np.asarray(experiment.world.neighbors)[places] != NO_EDGE).sum(1)
    model, blank = (
      experiment.new_model(stage),
      stage.blank_model(*experiment.model_sizes),
    )
    if stage.folder == stages.SPEAKER:
      return (
        model,
        courses.speaking(experiment),
        lambda live: (
          flops.TRAINING * flops.of_speaker(blank, tokens=tokens, places=live)
        ),
      )

    course, speaking = courses.navigation(experiment), 0.0
    if isinstance(self.settings, EnvDropSettings):
      words = np.rint(np.linspace(*_SPOKEN_WORDS, size)).astype(int)
      speaker = experiment.new_model(stages.plan(self.settings)[stages.SPEAKER])
      paths = training_data.augmented(self.settings, corpus)
      assert paths
      paced: Any = mesh_lib.replicate(
        experiment.mesh, PacedSpeaker(speaker, words.tolist())
      )
      course = courses.back_translation(experiment, paced, paths)
      tokens += (words + 2).sum()
      speaking = (
        2
        * flops.FORWARD
        * flops.of_speaker(
          speaker,
          tokens=(words + 1).sum(),
          places=size * len(places) / len(tasks.goal),
        )
      )

    def count_flops(live: float) -> float:
      uses = flops.of_agent(
        blank, tokens=2 * tokens, decisions=live, actions=exits.mean() + 1
      )
      return float(flops.TRAINING * uses + speaking)

    return PacedAgent(model, self.sampled_lengths()), course, count_flops


_UNMIXED = Mixup(mode="off")
_ENVDROP = EnvDropSettings(mixup=_UNMIXED)
BENCHMARKS = {
  "ilrl_update": Workload(settings=Settings(mixup=_UNMIXED)),
  "speaker_update": Workload(settings=_ENVDROP, stage=stages.SPEAKER),
  "back_translation_update": Workload(settings=_ENVDROP),
  "vlnbert_update": Workload(
    settings=VlnBertSettings(mixup=_UNMIXED, pretrained=""),
    mean_steps=7.0,
    longest_steps=15,
    repeats=5,
  ),
}


def _pipelined(
  start: Callable[[int], jax.Array], repeats: int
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
