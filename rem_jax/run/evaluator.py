"""Walks the held-out splits with an agent, and scores its trajectories."""

from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import numpy as np

from rem_jax.agents.interface import Agent
from rem_jax.data import predictions
from rem_jax.data.episodes import Episode, has_goals
from rem_jax.data.predictions import Pose
from rem_jax.run.experiment import Experiment
from rem_jax.runtime.reports.results import Results
from rem_jax.settings import Settings
from rem_jax.training import batches, controls, decisions, evaluation
from rem_jax.training.decisions import Decisions
from rem_jax.world import metrics, trajectories
from rem_jax.world.tables import NO_EDGE, Task, World
from rem_jax.world.walking import Walker

# On a CPU, moving a large model's keys and values between lanes costs more than
# leaving some lanes idle.
_LARGE_MODEL, _LARGE_MODEL_LANES = 30_000_000, 32

Trajectories = dict[str, list[list[Pose]]]  # By split.


def step_cap(settings: Settings) -> int:
  return settings.objective.scoring_step_cap or settings.objective.step_cap


def batch_and_lanes(
  agent: Agent, cpu_lanes: int | None
) -> tuple[int, int | None]:
  """Returns how many episodes a device takes, and advances, at once."""
  large = sum(leaf.size for leaf in jax.tree.leaves(agent)) > _LARGE_MODEL
  if cpu_lanes and large:
    return _LARGE_MODEL_LANES, _LARGE_MODEL_LANES
  return evaluation.PER_DEVICE, cpu_lanes


class AgentEvaluator:
  """An `Evaluator` that walks every instruction once, greedily."""

  navigates: ClassVar[bool] = True

  def __init__(self, experiment: Experiment, blank: Agent):
    self._experiment = experiment
    self._tasks = {
      split: experiment.tasks(episodes)
      for split, episodes in experiment.held_out.items()
    }
    cap = step_cap(experiment.settings)
    per_device, lanes = batch_and_lanes(blank, experiment.cpu_lanes)

    def decide(agent: Agent, world: World, tasks: Task) -> Decisions:
      return decisions.decide(agent, world, tasks, step_cap=cap, lanes=lanes)

    def compiled(function: Any) -> Any:
      mesh, world = experiment.mesh, experiment.world
      return evaluation.over_splits(
        mesh, function, world, self._tasks, per_device=per_device
      )

    self._decide = compiled(decide)
    self._walk = compiled(lambda *arguments: decide(*arguments).walkers)

  def decisions(self, agent: Agent, split: str) -> Decisions:
    return self._decide(agent, self._tasks[split])

  def perform(self, agent: Agent) -> Trajectories:
    return {s: self.poses(self._walk(agent, t)) for s, t in self._tasks.items()}

  def poses(self, walkers: Walker) -> list[list[Pose]]:
    return trajectories.poses(self._experiment.atlas, walkers)

  def score(self, walked: Trajectories) -> Results:
    """Leaves out a split without goals, as R2R's test split is."""
    return {
      split: self._summarize(self._experiment.held_out[split], poses)
      for split, poses in walked.items()
      if has_goals(self._experiment.held_out[split])
    }

  def predictions(
    self, walked: Trajectories, split: str
  ) -> list[dict[str, Any]]:
    return predictions.records(self._experiment.held_out[split], walked[split])

  def controls(self, agent: Agent, walked: Trajectories, split: str) -> Results:
    """Scores two agents that cannot follow the instructions."""
    experiment, episodes = self._experiment, self._experiment.held_out[split]
    rng = np.random.default_rng(experiment.settings.seed)
    rows = controls.sample(len(episodes), rng)
    tasks = batches.select(self._tasks[split], rows)
    moves = round(float((tasks.path != NO_EDGE).sum(1).mean()) - 1)
    walks = {
      "random agent": controls.random_walk(experiment.world, tasks, moves, rng),
      "shuffled instructions": self._walk(
        agent, controls.swap_instructions(tasks, rng)
      ),
    }
    chosen = [episodes[row] for row in rows.tolist()]
    return {k: self._summarize(chosen, self.poses(w)) for k, w in walks.items()}

  def _summarize(
    self, episodes: Sequence[Episode], walked: list[list[Pose]]
  ) -> dict[str, float]:
    walks = [[pose[0] for pose in trajectory] for trajectory in walked]
    scans = self._experiment.scans
    return metrics.summarize(metrics.measure(scans, episodes, walks))
