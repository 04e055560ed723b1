"""Reads a typed record from each line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from rem_jax.runtime.errors import InputError


def parse(
  lines: Iterable[str], name: object, schema: Any
) -> Iterator[tuple[str, Any]]:
  """Yields each record, after the words that name its line in an error."""
  for number, line in enumerate(lines, 1):
    if not line.strip():
      continue
    where = f"{name}, line {number}"
    try:
      # Unlike msgspec, `json` reads NaN, so that the checks can name it.
      record = msgspec.convert(json.loads(line), schema, strict=False)
    except json.JSONDecodeError as error:
      message = f"not JSON: {error.msg} at column {error.colno}"
      raise InputError(f"{where}: {message}") from error
    except (ValueError, RecursionError) as error:
      raise InputError(f"{where}: {error}") from error
    yield where, record
