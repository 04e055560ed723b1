import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rem_jax.runtime.ragged import products
from tests.helpers import assert_trees_close


@pytest.mark.parametrize("share", [0, 0.1, 0.6, 1])
def test_skipping_rows_changes_no_wanted_value_or_gradient(monkeypatch, share):
  monkeypatch.setattr(products, "worth_skipping", lambda kernel: True)
  rng = np.random.default_rng(0)
  x, kernel = rng.normal(size=(9, 53, 5)), rng.normal(size=(5, 3))
  where = rng.random((9, 53)) < share

  def outcome(multiply):
    def total(x, kernel):
      return jnp.sin(jnp.where(where[..., None], multiply(x, kernel), 0)).sum()

    return jax.jit(jax.value_and_grad(total, (0, 1)))(x, kernel)

  assert_trees_close(
    outcome(lambda x, kernel: products.product(x, kernel, jnp.asarray(where))),
    outcome(jnp.matmul),
    rtol=1e-4,
    atol=1e-4,
  )
