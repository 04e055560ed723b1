"""Answers from a run's networks, member by member or pooled."""

import jax
import numpy as np
from flax import nnx

from blocks_jax.data.tables import Rows
from blocks_jax.models.interface import Answers, Belief
from blocks_jax.models.network import Network
from blocks_jax.settings import Settings
from blocks_jax.training import side_by_side

_BLOCK = 128  # Rows in each compiled call.
_WIDTHS = (32, 128, 256)


class Ensemble:
  """Takes networks stacked by member, then by role."""

  def __init__(self, settings: Settings, vocabulary_size: int):
    self._settings = settings
    self.blank = jax.eval_shape(
      lambda: Network(settings, vocabulary_size, nnx.Rngs(0))
    )
    self._believe = side_by_side.over_networks(
      Network.believe, settings.networks
    )
    self._decide = jax.jit(jax.vmap(self.blank.backbone.decide, (0, None)))

  def pooled(self, networks: Network, rows: Rows) -> Answers:
    """Returns the answers that follow from the members' mean belief."""
    return side_by_side.select(self._answer(networks, rows, pooled=True), 0)

  def by_member(self, networks: Network, rows: Rows) -> Answers:
    """Returns answers with a leading axis for the members."""
    return self._answer(networks, rows, pooled=False)

  def _answer(self, networks: Network, rows: Rows, *, pooled: bool) -> Answers:
    order = rows.lengths.argsort(kind="stable")
    filled = np.pad(order, (0, -len(order) % _BLOCK), "edge")
    found = []
    for numbers in filled.reshape(-1, _BLOCK):
      block = _at_usual_width(rows.take(numbers))
      belief = self._beliefs(networks, block)
      if pooled:
        belief = jax.tree.map(lambda x: x.mean(0, keepdims=True), belief)
      found.append(self._decide(belief, block.cut(0)))
    places = order.argsort()
    return jax.tree.map(lambda *x: np.concatenate(x, 1)[:, places], *found)

  def _beliefs(self, networks: Network, rows: Rows) -> Belief:
    copies = jax.tree.map(
      lambda x: np.broadcast_to(x, (self._settings.networks, *x.shape)), rows
    )
    belief = jax.device_get(self._believe(networks, copies))
    # A member's first network knows the source, and its last the target.
    roles = len(self._settings.roles)
    return Belief(
      side_by_side.select(belief.source, np.s_[::roles]),
      side_by_side.select(belief.target, np.s_[roles - 1 :: roles]),
    )


def _at_usual_width(rows: Rows) -> Rows:
  longest = rows.lengths.max()
  return rows.widened(next(w for w in _WIDTHS if w >= longest))
