"""The paper's quadrant and anchor tasks, which only training uses."""

import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from blocks_jax.data import board
from blocks_jax.data.tables import Rows
from blocks_jax.models import interface
from blocks_jax.models.lstm import linear

_OUTPUTS = {"quadrant": 4, "anchor": board.MAX_BLOCKS * len(board.SIDES)}
_TIE = 0.001


def quadrants(places: Float[Array, "*B 3"]) -> Int[Array, "*B"]:
  """Returns positions in `board.CORNERS`. Zero counts as right and as top."""
  return (places[..., 0] < 0) + 2 * (places[..., 2] < 0)


def anchors(
  places: Float[Array, "*B 3"], blocks: Float[Array, "*B N 3"]
) -> Bool[Array, "*B N 4"]:
  """Whether each block is above, below, left of and right of the place."""
  x, _, z = jnp.unstack(blocks - places[..., None, :], axis=-1)
  return jnp.stack([z, -z, -x, x], -1) >= _TIE


class Head(nnx.Module):
  """One affine layer over the sentence's summary and the 60 world numbers."""

  def __init__(self, task: str, summary_width: int, rngs: nnx.Rngs):
    self.task = task
    inputs = summary_width + 3 * board.MAX_BLOCKS
    self.layer = linear(inputs, 2 * _OUTPUTS[task], rngs)

  def losses(
    self, summary: Float[Array, "B H"], rows: Rows
  ) -> Float[Array, "B 2"]:
    """Returns each row's loss about its source and about its target."""
    blocks, places = interface.all_slots(rows), interface.gold_places(rows)
    inputs = jnp.concatenate([summary, blocks.reshape(len(blocks), -1)], -1)
    logits = self.layer(inputs).reshape(len(blocks), 2, -1)
    if self.task == "quadrant":
      return optax.softmax_cross_entropy_with_integer_labels(
        logits, quadrants(places)
      )
    labels = anchors(places, blocks[:, None])
    losses = optax.sigmoid_binary_cross_entropy(
      logits.reshape(labels.shape), labels
    )
    return losses.mean(-1).mean(-1, where=board.present(blocks)[:, None])
