"""Process-wide settings that commands make before they compute."""

import ctypes
import pathlib
import platform

import jax

# From glibc's <malloc.h>.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare(compilation_cache: pathlib.Path | None = None) -> None:
  """Call this before the first use of a device."""
  if compilation_cache and not jax.config.values["jax_compilation_cache_dir"]:
    jax.config.update("jax_compilation_cache_dir", str(compilation_cache))
  if platform.libc_ver()[0] == "glibc":
    _reuse_freed_memory()


def _reuse_freed_memory() -> None:
  """Stops glibc from handing large blocks back to the kernel.

  XLA's CPU backend allocates its scratch memory afresh for every call. Faulting
  those pages in again takes a quarter of an update's time.
  """
  mallopt = ctypes.CDLL(None).mallopt
  mallopt(_M_ARENA_MAX, 1)  # Only the main arena can hold blocks this large.
  mallopt(_M_MMAP_MAX, 0)
  mallopt(_M_TRIM_THRESHOLD, -1)
