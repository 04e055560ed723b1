import jax
import numpy as np

from rem_jax import settings
from rem_jax.configs import demo
from rem_jax.run import inputs
from rem_jax.run.evaluator import AgentEvaluator
from rem_jax.run.experiment import Experiment
from rem_jax.training import controls, evaluation
from rem_jax.world import teachers


def test_a_small_split_is_walked_whole():
  rows = controls.sample(7, np.random.default_rng(0))
  assert rows.tolist() == list(range(7))


def test_a_large_splits_sample_is_scored_against_its_own_episodes(
  corpus, store, monkeypatch
):
  walked = []

  def along_the_paths(model, tasks):
    walked.append(len(tasks.goal))
    walk = jax.vmap(teachers.teacher_walk, (None, 0))
    walkers = jax.device_get(walk(experiment.world, tasks)[0])
    places = np.where(walkers.stopped, tasks.goal[:, None], walkers.viewpoint)
    return walkers.replace(viewpoint=places)

  monkeypatch.setattr(controls, "MOST_EPISODES", 5)
  monkeypatch.setattr(
    evaluation, "over_splits", lambda *_, **__: along_the_paths
  )
  chosen = settings.validate(demo.get_config())
  experiment = Experiment(
    chosen,
    corpus.scans,
    store,
    inputs.new_vocabulary(chosen, corpus),
    {"val_unseen": corpus.splits["val_unseen"]},
  )
  scores = AgentEvaluator(experiment, None).controls(None, {}, "val_unseen")
  assert walked == [5]
  assert scores["shuffled instructions"]["ndtw"] == 1
