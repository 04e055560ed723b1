"""Carries a step's costly results from the forward to the backward pass."""

from collections.abc import Sequence

import jax
from jaxtyping import Array, Bool, Float

from rem_jax.runtime.ragged.products import product, worth_skipping


class Tape:
  """Marks the work in a `ragged_scan` step that must not be done twice.

  The backward pass runs each step again. Whatever went through the tape is read
  back instead, and the compiler drops the work that led to it. Using the tape
  never changes a value or a gradient. This base class records nothing.
  """

  def __init__(self, live: Bool[Array, " lanes"] | None = None):
    self._live = live

  def keep(self, value: Array) -> Array:
    """Returns `value`, whose first axis must be the lanes."""
    return value

  def matmul(
    self,
    x: Float[Array, "lanes *R I"],
    kernel: Float[Array, "I O"],
    bias: Float[Array, "*N O"] | None = None,
    where: Bool[Array, "lanes R"] | None = None,
  ) -> Float[Array, "lanes *R O"]:
    """Returns `x @ kernel` plus every row of `bias`; both must be scan weights.

    Their gradients are then one product over all steps, which is far cheaper
    than adding to a full-size gradient at each. Rows outside `where` may be
    skipped, so the caller must ignore their results.
    """
    result = product(x, kernel, self._wanted(where))
    if bias is None:
      return result
    return result + bias.reshape(-1, kernel.shape[1]).sum(0)

  def _wanted(self, where: Array | None) -> Array | None:
    if where is None or self._live is None:
      return where
    return where & self._live[:, None]


class Recording(Tape):
  """The forward pass's tape."""

  def __init__(self, live: Array, weights: Sequence[Array]):
    super().__init__(live)
    self._indices = {id(weight): i for i, weight in enumerate(weights)}
    self.kept: list[Array] = []
    self.factors: list[Array] = []
    self.products: list[Array] = []
    # For each product that skipped rows, those that it did not.
    self.wanted: list[Array | None] = []
    # Where each product's kernel and bias are among the weights.
    self.operands: list[tuple[int, int | None]] = []

  def keep(self, value: Array) -> Array:
    self.kept.append(value)
    return value

  def matmul(
    self,
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    where: Array | None = None,
  ) -> Array:
    bias_index = None if bias is None else self._index(bias)
    self.operands.append((self._index(kernel), bias_index))
    self.factors.append(x)
    self.products.append(super().matmul(x, kernel, bias, where))
    self.wanted.append(self._wanted(where) if worth_skipping(kernel) else None)
    return self.products[-1]

  def _index(self, weight: Array) -> int:
    if id(weight) not in self._indices:
      raise ValueError("A taped operand must be a weight itself, not a result.")
    return self._indices[id(weight)]


class Replay(Tape):
  """The backward pass's tape. Differentiate with respect to `products`."""

  def __init__(
    self,
    live: Array,
    kept: Sequence[Array],
    products: Sequence[Array],
    transposed_kernels: Sequence[Array],
  ):
    super().__init__(live)
    self._kept = iter(kept)
    self._products = zip(products, transposed_kernels, strict=True)

  def keep(self, value: Array) -> Array:
    return _with_slope_of(next(self._kept), value)

  def matmul(
    self,
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    where: Array | None = None,
  ) -> Array:
    return _as_product_of(*next(self._products), self._wanted(where), x)


@jax.custom_vjp
def _with_slope_of(recorded: Array, recomputed: Array) -> Array:
  """Returns `recorded`, and passes its gradient to both arguments."""
  return recorded


@jax.custom_vjp
def _as_product_of(
  recorded: Array, transposed: Array, where: Array | None, x: Array
) -> Array:
  """Returns `recorded`, with the gradient of `x @ transposed.T`."""
  return recorded


_with_slope_of.defvjp(
  lambda recorded, _: (recorded, None), lambda _, slope: (slope, slope)
)
_as_product_of.defvjp(
  lambda recorded, transposed, where, _: (recorded, (transposed, where)),
  lambda saved, slope: (slope, None, None, product(slope, *saved)),
)
