"""Carries a step's costly results from the forward to the backward pass."""

from collections.abc import Sequence

import jax
from jaxtyping import Array, Float


class Tape:
  """Marks the work in a `ragged_scan` step that must not be done twice.

  The backward pass runs each step again. Whatever went through the tape is read
  back instead, and the compiler drops the work that led to it. Using the tape
  never changes a value or a gradient. This base class records nothing.
  """

  def keep(self, value: Array) -> Array:
    """Returns `value`, whose first axis must be the lanes."""
    return value

  def matmul(
    self, x: Float[Array, "lanes I"], kernel: Float[Array, "I O"]
  ) -> Float[Array, "lanes O"]:
    """Returns `x @ kernel`, for a kernel that is one of the scan's weights.

    The kernel's gradient is then one product over all steps, which is far
    cheaper than adding to a full-size gradient at each.
    """
    return x @ kernel


class Recording(Tape):
  """The forward pass's tape."""

  def __init__(self, weights: Sequence[Array]):
    self._weights = {id(weight): i for i, weight in enumerate(weights)}
    self.kept: list[Array] = []
    self.factors: list[Array] = []
    self.products: list[Array] = []
    self.kernels: list[int] = []  # Each product's kernel, among the weights.

  def keep(self, value: Array) -> Array:
    self.kept.append(value)
    return value

  def matmul(self, x: Array, kernel: Array) -> Array:
    if id(kernel) not in self._weights:
      raise ValueError("A taped kernel must be a weight itself, not a result.")
    self.kernels.append(self._weights[id(kernel)])
    self.factors.append(x)
    self.products.append(x @ kernel)
    return self.products[-1]


class Replay(Tape):
  """The backward pass's tape. Differentiate with respect to `products`."""

  def __init__(self, kept: Sequence[Array], products: Sequence[Array]):
    self._kept = iter(kept)
    self._products = iter(products)

  def keep(self, value: Array) -> Array:
    return _with_slope_of(next(self._kept), value)

  def matmul(self, x: Array, kernel: Array) -> Array:
    product = x @ jax.lax.stop_gradient(kernel)
    return _with_slope_of(next(self._products), product)


@jax.custom_vjp
def _with_slope_of(recorded: Array, recomputed: Array) -> Array:
  """Returns `recorded`, and passes its gradient to both arguments."""
  return recorded


_with_slope_of.defvjp(
  lambda recorded, _: (recorded, None), lambda _, slope: (slope, slope)
)
