"""Means over a global batch, of which a loss sees only some rows."""

from typing import NamedTuple

from jaxtyping import Array, Float, Real


class Ratio(NamedTuple):
  """Stands for the sum of `amounts` over the sum of `counts`, if it has any."""

  amounts: Real[Array, " *B"]
  counts: Real[Array, " *B"] | None = None


Terms = dict[str, list[Ratio]]  # Each metric is the sum of its ratios.
Counts = dict[str, list[Array | None]]
Metrics = dict[str, Float[Array, ""]]


def counts(terms: Terms) -> Counts:
  return {name: [r.counts for r in ratios] for name, ratios in terms.items()}


def divide(terms: Terms, totals: Counts) -> Metrics:
  """Divides summed amounts by the given counts instead of their own."""
  return {
    name: sum(  # type: ignore[misc]
      ratio.amounts / (1 if total is None else total)
      for ratio, total in zip(ratios, totals[name], strict=True)
    )
    for name, ratios in terms.items()
  }
