"""Reads tensors from a file, without running any code that it holds."""

import pathlib
import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from rem_jax.runtime.errors import InputError

Tensors = dict[str, np.ndarray]


def read(path: pathlib.Path) -> Tensors:
  """Returns a file's tensors by name.

  The references save `{module: {"state_dict": ...}}`. Those tensors are named
  `<module>.<name>`, and the optimiser's are left out.
  """
  if not path.is_file():
    raise InputError(f"{path}: no such file")
  if path.suffix == ".safetensors":
    try:
      return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
      raise InputError(f"{path}: {error}") from error
  return _read_torch(path)


def _read_torch(path: pathlib.Path) -> Tensors:
  try:
    import torch
  except ImportError as error:
    raise InputError(
      f"{path}: reading it takes PyTorch: pip install 'torch>=2.6'"
    ) from error
  try:
    with warnings.catch_warnings(action="ignore"):
      content = torch.load(path, map_location="cpu", weights_only=True)
  except pickle.UnpicklingError as error:
    raise InputError(
      f"{path}: not a PyTorch file of plain tensors. One that holds other "
      "objects is refused, because loading those could run code"
    ) from error
  except Exception as error:  # A damaged file can raise almost anything.
    raise InputError(
      f"{path}: not a PyTorch file, or a damaged one: {error!r}"
    ) from error

  def named(prefix: str, value: Any) -> Tensors:
    if isinstance(value, torch.Tensor):
      return {prefix[:-1]: value.detach().float().numpy()}
    if not isinstance(value, Mapping):
      return {}
    return {
      name: tensor
      for key, inner in value.get("state_dict", value).items()
      for name, tensor in named(f"{prefix}{key}.", inner).items()
    }

  return named("", content)
