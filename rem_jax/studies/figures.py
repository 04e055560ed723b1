"""Plots gains in success on unseen houses, with the paper's beside them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rem_jax.studies import paper, plan
from rem_jax.studies.measuring import Study
from rem_jax.studies.plan import Arm

LINE_LABELS = {
  plan.SCENES: "REM, more scenes",
  plan.DATA: "REM, all scenes",
  plan.BACK_TRANSLATION: "Back-translation",
  plan.ENVDROP: "With environmental dropout",
}


def by_amount(study: Study, baseline: Arm) -> Figure:
  figure, axes = _figure("Added data, relative to half the training set")
  for i, (line, label) in enumerate(LINE_LABELS.items()):
    ratios = plan.LINES[line]
    arms = [plan.point(baseline.data, line, ratio) for ratio in ratios]
    # Shifted a little, so that the intervals do not hide each other.
    places = np.add(ratios, 0.012 * (i - 1.5))
    _plot(axes, places, study, arms, baseline, label)
  axes.plot(1, _papers_gain("paper", "off"), "kD", label="Paper: REM")
  axes.set_xticks(plan.RATIOS)
  figure.legend(loc="outside lower center", ncols=3)
  return figure


def by_views(study: Study, arms: Sequence[Arm]) -> Figure:
  figure, axes = _figure("Replaced views")
  places = np.arange(len(arms))
  _plot(axes, places, study, arms, arms[0], "Here")
  theirs = [_papers_gain(arm.variant, arms[0].variant) for arm in arms]
  axes.plot(places, theirs, "kD", label="Paper")
  axes.set_xticks(places)
  figure.legend(loc="outside lower center", ncols=2)
  return figure


def _figure(xlabel: str) -> tuple[Figure, Any]:
  figure = Figure(figsize=(6.5, 4.2), dpi=120, layout="constrained")
  axes = figure.subplots()
  axes.axhline(0, color="0.6", linewidth=1)
  axes.set(xlabel=xlabel, ylabel="Gain in unseen success (points)")
  return figure, axes


def _plot(
  axes: Any,
  places: np.ndarray,
  study: Study,
  arms: Sequence[Arm],
  baseline: Arm,
  label: str,
) -> None:
  houses, before = study[baseline]["val_unseen"]
  gains = [
    houses.difference(
      before["success"], study[arm]["val_unseen"].scores["success"]
    )
    for arm in arms
  ]
  value, low, high = 100 * np.array(gains).T
  (line,) = axes.plot(places, value, marker="o", label=label)
  axes.vlines(places, low, high, line.get_color(), linewidth=1)


def _papers_gain(variant: str, baseline: str) -> float:
  return paper.SCORES[variant][1] - paper.SCORES[baseline][1]
