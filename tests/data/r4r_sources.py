"""Small source folders for R4R."""

import json
import shutil

import msgspec

from rem_jax.data import r4r
from tests.helpers import edit_json


def joinable_houses(houses_dir, folder):
  """Copies the houses, giving val_seen enough paths for some to meet."""
  shutil.copytree(houses_dir, folder, dirs_exist_ok=True)
  train = folder / "annotations/R2R_train.json"
  records = json.loads(train.read_text())
  edit_json(
    folder / "annotations/R2R_val_seen.json", lambda r: r.extend(records[::2])
  )
  del records[::2]
  train.write_text(json.dumps(records))
  return folder


def publish(folder):
  """Writes the joined splits as R4R files."""
  splits = {split: r4r.read_records(folder, split, {}) for split in r4r.SPLITS}
  for split, records in splits.items():
    r4r.published_path(folder, split).write_bytes(msgspec.json.encode(records))
