"""Source folders as users really have them, and as they really break."""

import json

import pytest

from rem_jax import datasets
from rem_jax.runtime.errors import InputError
from tests.helpers import edit_json

TRAIN = "annotations/R2R_train.json"
CHUNKS = "annotations/FGR2R_train.json"
GRAPH = "connectivity/train000_connectivity.json"


def first(**changes):
  return lambda records: records[0].update(changes)


def skip_a_viewpoint(records):
  del records[0]["path"][1:-1]


def one_way(nodes):
  nodes[0]["unobstructed"][nodes[0]["unobstructed"].index(True)] = False


@pytest.mark.parametrize(
  ("name", "change", "message"),
  [
    (
      TRAIN,
      first(scan="nowhere"),
      r"path \d+ .*nowhere_connectivity.json is missing",
    ),
    (
      TRAIN,
      first(path=["x"]),
      r"path \d+: scan \w+ has no included viewpoint 'x'",
    ),
    (TRAIN, skip_a_viewpoint, r"path \d+: viewpoints .* are not connected"),
    (TRAIN, first(path=[]), r"\$\[0\].path"),
    (TRAIN, first(heading="nan"), r"path \d+ has a non-finite heading"),
    (TRAIN, lambda r: r[2].pop("heading"), r"field `heading` - at `\$\[2\]`"),
    (TRAIN, lambda r: r.append(r[0]), r"path \d+ is listed twice"),
    (TRAIN, list.clear, "holds no instructions"),
    (GRAPH, one_way, "is one-way"),
    (GRAPH, first(unobstructed=[]), "train000v00 has 0 `unobstructed` entries"),
    (GRAPH, first(pose=[0]), r"\$\[0\].pose"),
    (GRAPH, first(image_id="train000v01"), "train000v01 is listed twice"),
    (CHUNKS, first(new_instructions="[[['a"), r"path \d+: "),
    (CHUNKS, first(path=["x"]), r"path \d+: its viewpoints differ"),
    (CHUNKS, list.clear, "aligns none"),
  ],
)
def test_a_bad_record_is_named_with_its_file(
  editable_dir, name, change, message
):
  edit_json(editable_dir / name, change)
  with pytest.raises(InputError, match=f"{name}: .*{message}"):
    datasets.read(editable_dir, "fgr2r")


@pytest.mark.parametrize("name", [TRAIN, CHUNKS, GRAPH])
@pytest.mark.parametrize(
  ("spoil", "message"),
  [
    (lambda data: data[: len(data) // 2], "truncated"),
    (lambda data: b"<html>404</html>", "a web page"),
    (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
  ],
)
def test_an_unreadable_file_is_named(editable_dir, name, spoil, message):
  path = editable_dir / name
  path.write_bytes(spoil(path.read_bytes()))
  with pytest.raises(InputError, match=f"{name}: .*{message}"):
    datasets.read(editable_dir, "fgr2r")


def test_ordinary_resavings_change_nothing(editable_dir, corpus):
  def as_strings(records):
    for record in records:
      record.update(
        heading=str(record["heading"]), path_id=str(record["path_id"])
      )

  edit_json(editable_dir / TRAIN, as_strings)
  for name in (TRAIN, CHUNKS, GRAPH):
    path = editable_dir / name
    text = json.dumps(json.loads(path.read_text()), indent=1) + "\n\n"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
  assert datasets.read(editable_dir, "fgr2r").splits == corpus.splits
