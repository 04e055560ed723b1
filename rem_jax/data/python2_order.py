"""The order in which 64-bit Python 2.7 lists the keys of a dictionary.

The published R4R files number their paths scan by scan in this order, and
predictions can only be exchanged under the same ids.
"""

from collections.abc import Iterable

_WORD = 2**64


def python2_order(keys: Iterable[str]) -> list[str]:
  """Returns the distinct keys as a `dict` filled with them listed them."""
  slots: list[str | None] = [None] * 8
  for used, key in enumerate(dict.fromkeys(keys), 1):
    _insert(slots, key)
    if 3 * used >= 2 * len(slots):
      old, slots = slots, [None] * 2 ** (4 * used).bit_length()
      for kept in old:
        if kept is not None:
          _insert(slots, kept)
  return [key for key in slots if key is not None]


def _insert(slots: list[str | None], key: str) -> None:
  place = perturbation = _hash(key)
  while slots[place % len(slots)] is not None:
    place = 5 * place + perturbation + 1
    perturbation >>= 5
  slots[place % len(slots)] = key


def _hash(key: str) -> int:
  value = ord(key[0]) << 7 if key else 0
  for character in key:
    value = (1_000_003 * value ^ ord(character)) % _WORD
  return value ^ len(key)
