"""Random draws that depend only on the example, the time step and a name.

They do not depend on an example's row, its batch companions or its device, so
examples can be regrouped at will and a backward pass can draw the same masks
again instead of storing them.
"""

import math
import zlib
from typing import NamedTuple

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rem_jax.runtime.devices.fusion import written_out


class SharedMask(NamedTuple):
  """One dropout mask over the features, for every view and step of a row."""

  scales: Float[Array, "B D"]
  applies: Bool[Array, " B"]


@flax.struct.dataclass
class Noise:
  """A 64-bit seed for each row of a batch. With `seeds=None`, no dropout."""

  seeds: UInt32[Array, "B 2"] | None = None
  shared_mask: SharedMask | None = None

  @classmethod
  def for_examples(cls, key: PRNGKeyArray, ids: Int[Array, " B"]) -> "Noise":
    def seed(example: Array) -> Array:
      return jax.random.bits(jax.random.fold_in(key, example), (2,))

    return cls(jax.vmap(seed)(ids))

  def at(self, time: Int[Array, " B"]) -> "Noise":
    """Returns independent noise for each row's given time step."""
    if self.seeds is None:
      return self
    seeds = _scramble(self.seeds + time.astype(jnp.uint32)[:, None])
    return Noise(seeds, self.shared_mask)

  def within(self, name: str) -> "Noise":
    """Returns independent noise, for a layer that reuses the names of draws."""
    if self.seeds is None:
      return self
    seeds = _scramble(self.seeds ^ np.uint32(zlib.crc32(name.encode())))
    return Noise(seeds, self.shared_mask)

  def dropout(
    self,
    name: str,
    x: Float[Array, "B ..."],
    rate: float,
    *,
    extents: tuple[int, ...] | None = None,
  ) -> Float[Array, "B ..."]:
    """Zeroes each element independently, and rescales the others.

    Padding along axis 1 never changes a mask. For the same along later axes,
    give fixed bounds on all of a row's axes as `extents`.
    """
    if self.seeds is None or rate == 0:
      return x
    kept = self._bits(name, x.shape[1:], extents) >= np.uint32(rate * 2**32)
    return jnp.where(kept, x * (1 / (1 - rate)), 0)

  def feature_dropout(
    self, name: str, x: Float[Array, "B N D"], rate: float
  ) -> Float[Array, "B N D"]:
    """Like `dropout`, except in the rows to which the shared mask applies."""
    dropped = self.dropout(name, x, rate)
    if self.shared_mask is None:
      return dropped
    scales, applies = self.shared_mask
    return jnp.where(applies[:, None, None], x * scales[:, None], dropped)

  def uniform(self, name: str, shape: tuple[int, ...]) -> Float[Array, "B ..."]:
    # 23 bits and a half are exact in float32, so this is never 0 or 1.
    return ((self._bits(name, shape) >> 9) + 0.5) / 2**23

  def categorical(
    self, name: str, logits: Float[Array, "B *R N"]
  ) -> Int[Array, "B *R"]:
    """Samples each row's softmax, by the Gumbel trick."""
    uniform = self.uniform(name, logits.shape[1:])
    return written_out(logits - jnp.log(-jnp.log(uniform))).argmax(-1)

  def _bits(
    self,
    name: str,
    shape: tuple[int, ...],
    extents: tuple[int, ...] | None = None,
  ) -> UInt32[Array, "B ..."]:
    """Hashes each element's position under the row's seed and the name.

    Feature dropout needs about 10^8 draws an update. This hash costs a few
    vector instructions and fuses into its consumer, which Threefry does not.
    """
    seeds = self.within(name).seeds
    assert seeds is not None, "Sampling needs seeds."
    first, second = written_out(seeds.T).reshape(2, -1, *[1] * len(shape))
    position = sum(
      index * np.uint32(math.prod((extents or shape)[axis + 1 :]))
      for axis, index in enumerate(jnp.indices(shape, jnp.uint32, sparse=True))
    )
    return _scramble(position * np.uint32(0x9E3779B1) + first, second)


def _scramble(x: Array, salt: Array | int = 0) -> Array:
  """A two-round xorshift-multiply bijection of 32-bit words."""
  x = (x ^ (x >> 16)) * np.uint32(0x21F0AAAD)
  x = (x ^ (x >> 15) ^ salt) * np.uint32(0x735A2D97)
  return x ^ (x >> 15)
