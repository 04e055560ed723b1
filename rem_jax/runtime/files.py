"""Checked reads and all-or-nothing writes."""

import contextlib
import hashlib
import os
import pathlib
import shutil
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from rem_jax.runtime.errors import InputError


def read_text(path: pathlib.Path) -> str:
  try:
    return path.read_text(encoding="utf-8-sig")
  except OSError as error:
    raise InputError(f"{path}: {error.strerror}") from error
  except UnicodeError as error:
    raise InputError(f"{path}: {error}") from error


def read_json(path: pathlib.Path, schema: Any = Any) -> Any:
  """Parses a JSON file as `schema`; errors name the file and the record."""
  try:
    return msgspec.json.decode(read_text(path), type=schema, strict=False)
  except msgspec.DecodeError as error:
    raise InputError(f"{path}: {error}") from error


def write_json(path: pathlib.Path, value: Any, *, indent: int = 2) -> None:
  text = msgspec.json.format(msgspec.json.encode(value), indent=indent)
  write_bytes(path, text + b"\n")


def write_bytes(path: pathlib.Path, content: bytes) -> None:
  """Replaces a file in one step, so that a kill never leaves half of it."""
  draft = _draft_of(path)
  draft.write_bytes(content)
  os.replace(draft, path)


@contextlib.contextmanager
def new_directory(path: pathlib.Path) -> Iterator[pathlib.Path]:
  """Yields a folder to fill, which becomes `path` only once it is complete."""
  draft = _draft_of(path)
  draft.mkdir()
  try:
    yield draft
    try:
      draft.rename(path)
    except OSError:
      # Another run may have made the same folder meanwhile.
      if not path.is_dir():
        raise
  finally:
    shutil.rmtree(draft, ignore_errors=True)


def digest(paths: Iterable[pathlib.Path]) -> str:
  """Returns a hash of the files' names and contents."""
  total = hashlib.sha256()
  for path in paths:
    total.update(os.fsencode(path.name))
    with path.open("rb") as file:
      total.update(hashlib.file_digest(file, "sha256").digest())
  return total.hexdigest()[:16]


def _draft_of(path: pathlib.Path) -> pathlib.Path:
  path.parent.mkdir(parents=True, exist_ok=True)
  return path.with_name(f".{path.name}.{uuid.uuid4().hex}")
