"""Matrix products that spend no time on the rows of padding."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

# Smaller products, and any on an accelerator, are faster done whole.
_MIN_KERNEL_SIZE = 2**17
_MAX_BLOCK = 128
_OUTER_BLOCK = 384


def worth_skipping(kernel: Array) -> bool:
  return jax.default_backend() == "cpu" and kernel.size >= _MIN_KERNEL_SIZE


def product(
  x: Float[Array, "*R I"],
  kernel: Float[Array, "I O"],
  where: Bool[Array, " *R"] | None,
) -> Float[Array, "*R O"]:
  """Returns `x @ kernel`. Rows outside `where` are finite, but meaningless."""
  if where is None or not worth_skipping(kernel):
    return x @ kernel
  return _product(x, kernel, where)


def add_outer(
  total: Float[Array, "I O"],
  x: Float[Array, "*R I"],
  y: Float[Array, "*R O"],
  where: Bool[Array, " *R"],
) -> Float[Array, "I O"]:
  """Adds the outer products of the rows in `where`."""
  blocks, needed = _in_blocks(where, min(_OUTER_BLOCK, where.size))

  def add_block(i: Array, total: Array) -> Array:
    return total + _take(x, blocks[i]).T @ _take(y, blocks[i])

  return lax.fori_loop(0, needed, add_block, total)


@jax.custom_vjp
def _product(x: Array, kernel: Array, where: Array) -> Array:
  return _on_rows(lambda rows: rows @ kernel, x, where, kernel.shape[1])


def _slopes(
  saved: tuple[Array, ...], slope: Array
) -> tuple[Array, Array, None]:
  x, kernel, where = saved
  d_x = _on_rows(
    lambda rows: jnp.inner(rows, kernel), slope, where, len(kernel)
  )
  return d_x, add_outer(jnp.zeros_like(kernel), x, slope, where), None


_product.defvjp(lambda *operands: (_product(*operands), operands), _slopes)


def _on_rows(
  function: Callable[[Array], Array], x: Array, where: Array, width: int
) -> Array:
  blocks, needed = _in_blocks(where, min(_MAX_BLOCK, -(-where.size // 2)))

  def do_block(i: Array, packed: Array) -> Array:
    return packed.at[i].set(function(_take(x, blocks[i])))

  packed = jnp.zeros((*blocks.shape, width), x.dtype)
  packed = lax.fori_loop(0, needed, do_block, packed)
  places = where.cumsum().reshape(where.shape) - 1
  return _take(packed, jnp.where(where, places, blocks.size))


def _in_blocks(where: Array, block: int) -> tuple[Array, Array]:
  """Lists the wanted rows in blocks, and counts the blocks that hold any."""
  size = -(-where.size // block) * block
  rows = jnp.flatnonzero(where, size=size, fill_value=where.size)
  return rows.reshape(-1, block), -(-where.sum() // block)


def _take(x: Array, rows: Array) -> Array:
  """Returns rows by their flat number; zeros for those out of range."""
  return x.reshape(-1, x.shape[-1]).at[rows].get(mode="fill", fill_value=0)
