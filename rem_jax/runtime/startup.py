"""Process-wide settings that commands make before they compute."""

import pathlib

import jax


def prepare(compilation_cache: pathlib.Path | None = None) -> None:
  """Call this before the first use of a device."""
  if compilation_cache and not jax.config.jax_compilation_cache_dir:
    jax.config.update("jax_compilation_cache_dir", str(compilation_cache))
