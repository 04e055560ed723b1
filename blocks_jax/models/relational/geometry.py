"""What can be seen on a board without reading the sentence.

Lengths are in spaces. A pile is the blocks at one place; its top one stands
for it wherever piles are counted.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from blocks_jax.data import board

BLOCK_FEATURES = 63
RELATIONS = 20

_COMPASS = np.array([*board.SIDES, *board.CORNERS], np.float32)
_COMPASS /= np.linalg.norm(_COMPASS, axis=1, keepdims=True)
_TOUCHING = 1.15


def plane(places: Float[Array, "*B 3"]) -> Float[Array, "*B 2"]:
  return places[..., ::2] / board.SPACE


def clusters(
  places: Float[Array, "B N 3"], valid: Bool[Array, "B N"]
) -> Float[Array, "B N N"]:
  """Is 1 for the pairs that a chain of touching blocks links."""
  gaps = jnp.abs(_offsets(places)).max(-1)
  linked = (gaps < _TOUCHING) & valid[:, None] & valid[..., None]
  reach = linked.astype(jnp.float32)
  for _ in range(3):  # Chains of up to eight.
    reach = jnp.minimum(reach @ reach, 1)
  return reach


def describe(
  blocks: Float[Array, "B N 3"],
) -> tuple[Float[Array, "B N F"], Float[Array, "B N R N"]]:
  """Returns each block's features, and how each other block lies from it."""
  valid, place = board.present(blocks), plane(blocks)
  offsets = _offsets(blocks)
  x, z = offsets[..., 0], offsets[..., 1]
  gap = jnp.maximum(jnp.abs(x), jnp.abs(z))
  piled = (gap < 0.5) & valid[:, None]
  rise = blocks[:, None, :, 1] - blocks[..., None, 1]
  covered = (piled & (rise > board.SIDE / 2)).any(-1)
  height = piled.sum(-1)
  tops = valid & ~covered
  others = tops[:, None] & ~piled  # For each block, the other piles.

  length = jnp.sqrt(x**2 + z**2 + 1e-6)
  near = 1 / (1 + (length / 2.5) ** 2)
  cluster = clusters(blocks, valid)
  along = [a * x + b * z for a, b in _COMPASS]
  beyond = [_step(distance, 0.25) for distance in along[:4]]
  sectors = [jax.nn.relu(distance / length) ** 6 * near for distance in along]
  in_line = [jax.nn.relu(1 - jnp.abs(distance) / 0.8) for distance in (x, z)]
  touching = gap < _TOUCHING
  between = [*beyond, *sectors, *in_line, near, touching, cluster, x / 6, z / 6]
  relations = jnp.stack(
    [*(r * others for r in between), jnp.broadcast_to(tops[:, None], x.shape)],
    2,
  )

  # How well each block fits "northmost", "in a corner", "central" and so on.
  fits = jnp.concatenate(
    [
      place @ _COMPASS[:4].T,
      *(
        -jnp.linalg.norm(place - 5 * np.array(spot), axis=-1, keepdims=True)
        for spot in (*board.CORNERS, *board.SIDES, (0, 0))
      ),
    ],
    -1,
  ).swapaxes(1, 2)
  leads = fits[:, :, None] - fits[..., None]
  ranks = (_step(leads, 0.25) * others[:, None]).sum(-1).swapaxes(1, 2)
  shortfalls = jnp.where(others[:, None], leads, -6).max(-1).swapaxes(1, 2)

  tallest = jnp.where(valid, height, 0).max(-1, keepdims=True)
  size = cluster.sum(-1)
  scalars = [
    covered,
    height > 1,
    height == 2,
    height == 3,
    height > 3,
    (height == tallest) & (height > 1),
    size == 1,
    size == 2,
    jnp.log1p(size) / 2,
    (touching & others).sum(-1) / 2,
    jnp.where(others, length, 6).min(-1).clip(max=6) / 3,
    jnp.abs(place - place.round()).max(-1) < 0.02,  # On the board's lattice.
  ]
  features = [
    jnp.stack(scalars, -1),
    place / 3,
    jnp.abs(place) / 3,
    jnp.tanh(2 * place),
    jax.nn.relu(1 - ranks),
    *(jax.nn.relu(1 - jnp.abs(ranks[..., :4] - rank)) for rank in (1, 2, 3)),
    ranks[..., ::2][..., :2] / 5,
    jnp.tanh(shortfalls / 2),
    (jnp.stack(sectors[:4], -1) * (touching & others)[..., None]).sum(2),
    jnp.broadcast_to(
      (tops & (height > 1)).sum(-1)[:, None, None] / 2, (*height.shape, 1)
    ),
  ]
  return jnp.concatenate(features, -1) * valid[..., None], relations


def _offsets(places: Float[Array, "B N 3"]) -> Float[Array, "B N N 2"]:
  """From the block on axis 1 to the one on axis 2."""
  return plane(places)[:, None] - plane(places)[:, :, None]


def _step(x: Array, width: float) -> Array:
  return jnp.clip(0.5 + x / (2 * width), 0, 1)
