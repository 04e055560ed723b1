"""A distribution over target places on a grid, and the best guess under it.

It is a product of experts, so that "left of A" and "in line with B" can both
hold. Each is a sum of terms that factor into x and z, so a whole map costs one
small matrix product.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import lax
from jaxtyping import Array, Bool, Float

from blocks_jax.data import board
from blocks_jax.models.relational.geometry import plane

_STEP = 0.5
_GRID = np.arange(-6, 6 + _STEP, _STEP, dtype=np.float32)  # In spaces.
_EXPERTS, _MODES = 2, 3
_SHAPES = 7  # Of `_shapes`.
_SNAP = 0.4  # A guess this near a place beside or on a block goes there.
_MEDIAN_ROUNDS = 30


class TargetMap(nnx.Module):
  def __init__(self, width: int, rngs: nnx.Rngs):
    small = nnx.initializers.normal(0.02)
    outputs = _EXPERTS * _MODES * 5
    self.modes = nnx.Linear(width, outputs, kernel_init=small, rngs=rngs)
    self.sites = nnx.Linear(width, _SHAPES**2, kernel_init=small, rngs=rngs)
    self.lattice = nnx.Linear(width, 1, kernel_init=small, rngs=rngs)

  def __call__(
    self,
    states: Float[Array, "B N D"],
    places: Float[Array, "B N 3"],
    valid: Bool[Array, "B N"],
  ) -> Float[Array, "B G G"]:
    """Returns log-probabilities. Item 0 is the board itself, at its centre."""
    batch, count = valid.shape
    centres = plane(places).transpose(2, 0, 1)
    offsets = jnp.asarray(_GRID) - centres[..., None]

    # Each expert is a mixture of modes, at learnt offsets from the items.
    modes = self.modes(states).reshape(batch, count, 5, _EXPERTS, _MODES)
    modes = lax.collapse(modes.transpose(2, 0, 3, 1, 4), 3)
    # Fused with the sums below, the transposition is slow on a CPU.
    modes = lax.optimization_barrier(modes)
    weights = jax.nn.softmax(modes[0], where=valid.repeat(_MODES, 1)[:, None])
    broad = np.array([[0.0], [1.5]], np.float32)
    scales = 0.2 + jnp.exp(jnp.minimum(modes[3:] + broad, 4))
    centres = centres.repeat(_MODES, 2)[:, :, None] + 2 * modes[1:3]
    errors = (_GRID - centres[..., None]) / scales[..., None]
    in_x, in_z = 1 / (1 + errors**2) ** 2
    weights /= scales[0] * scales[1]
    experts = jnp.einsum("benx,benz->bexz", weights[..., None] * in_x, in_z)
    energy = jnp.log(experts + 1e-6).sum(1)

    # Each block favours or forbids the places on, beside and in line with it.
    in_x, in_z = _shapes(offsets) * valid[..., None, None]
    sites = 3 * self.sites(states).reshape(batch, count, _SHAPES, _SHAPES)
    energy += jnp.einsum("bnkx,bnkz->bxz", sites @ in_x, in_z)

    whole = (_GRID % 1 == 0).astype(np.float32)
    energy += 3 * self.lattice(states[:, :1]) * (whole[:, None] + whole)
    return jax.nn.log_softmax(energy, (1, 2))


def loss(
  log_map: Float[Array, "B G G"], target: Float[Array, "B 3"]
) -> Float[Array, " B"]:
  """Cross-entropy, with the target shared among the four cells around it."""
  inside = plane(target).clip(_GRID[0], _GRID[-1]).T[..., None]
  in_x, in_z = jax.nn.relu(1 - jnp.abs(_GRID - inside) / _STEP)
  return -(log_map * in_x[..., None] * in_z[:, None]).sum((1, 2))


def best_guess(
  chances: Float[Array, "G G"],
  blocks: Float[Array, "N 3"],
  staying: Bool[Array, " N"],
  stackable: Bool[Array, ""],
) -> Float[Array, "3"]:
  """Returns the geometric median, moved flush with a block if one is near."""
  cells = jnp.stack(jnp.meshgrid(_GRID, _GRID, indexing="ij"), -1).reshape(
    -1, 2
  )
  chances = chances.ravel()

  def weiszfeld(_: Array, guess: Array) -> Array:
    gaps = jnp.linalg.norm(cells - guess, axis=-1)
    # The floor lets a guess rest between cells.
    pull = chances / jnp.maximum(gaps, _STEP / 2)
    return pull @ cells / pull.sum()

  guess = lax.fori_loop(0, _MEDIAN_ROUNDS, weiszfeld, chances @ cells)

  steps = np.array([(0, 0), *board.SIDES, *board.CORNERS])
  sites = (plane(blocks) + steps[:, None]).reshape(-1, 2)
  usable = (
    jnp.tile(staying, (len(steps), 1)).at[0].set(staying & stackable).ravel()
  )
  gaps = jnp.where(usable, jnp.linalg.norm(sites - guess, axis=-1), jnp.inf)
  guess = jnp.where(gaps.min() < _SNAP, sites[gaps.argmin()], guess)

  heights = blocks[:, 1]
  floor = heights.min(where=board.present(blocks), initial=jnp.inf)
  below = staying & stackable & (jnp.abs(plane(blocks) - guess).max(-1) < 0.01)
  height = (heights + board.SIDE).max(where=below, initial=-jnp.inf)
  x, z = guess * board.SPACE
  return jnp.stack([x, jnp.maximum(height, floor), z])


def _shapes(offsets: Float[Array, "*B G"]) -> Float[Array, "*B S G"]:
  """Marks five neighbouring places, the span of overlap, and everywhere."""
  gaps = jnp.abs(offsets[..., None, :] - np.arange(-2, 3)[:, None])
  places = jnp.clip(2 - 2 * gaps / _STEP, 0, 1)
  overlap = jnp.clip(4 - 4 * gaps[..., 2:3, :], 0, 1)
  return jnp.concatenate([places, overlap, jnp.ones_like(overlap) / 2], -2)
