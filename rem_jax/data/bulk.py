"""Makes many small records without the cycle collector's repeated visits."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def allocation() -> Iterator[None]:
  """Pauses the collector, which would find nothing: records hold no cycles."""
  enabled = gc.isenabled()
  gc.disable()
  try:
    yield
  finally:
    if enabled:
      gc.enable()
