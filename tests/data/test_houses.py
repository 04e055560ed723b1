"""Checks generated houses from their files, with geometry worked out here."""

import ast
import base64
import itertools
import json
import math
import os
import pathlib
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np
import pytest

from rem_jax.data.houses import (
  appearance,
  building,
  catalog,
  phrases,
  write_houses,
)

Record = dict[str, Any]
Graphs = dict[str, nx.Graph]

SPLITS = ("train", "val_seen", "val_unseen")
TINY = {"train_houses": 3, "unseen_houses": 1, "paths_per_house": 10}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
  directory = tmp_path_factory.mktemp("houses")
  write_houses(directory, train_houses=8, unseen_houses=4, paths_per_house=40)
  return directory


@pytest.fixture(scope="module")
def graphs(folder: pathlib.Path) -> Graphs:
  scans = (folder / "connectivity/scans.txt").read_text().split()
  return {scan: read_graph(folder, scan) for scan in scans}


@pytest.fixture(scope="module")
def records(folder: pathlib.Path) -> list[Record]:
  return [r for split in SPLITS for r in read_split(folder, f"FGR2R_{split}")]


@pytest.fixture(scope="module")
def panoramas(folder: pathlib.Path) -> dict[str, np.ndarray]:
  result = {}
  for line in (folder / "features.tsv").read_text().splitlines():
    _, viewpoint, *camera, encoded = line.split("\t")
    assert camera == ["640", "480", "60"]
    values = np.frombuffer(base64.b64decode(encoded), np.float32)
    result[viewpoint] = values.reshape(36, 64)
  return result


def read_split(folder: pathlib.Path, name: str) -> list[Record]:
  return json.loads((folder / f"annotations/{name}.json").read_text())


def read_graph(folder: pathlib.Path, scan: str) -> nx.Graph:
  path = folder / f"connectivity/{scan}_connectivity.json"
  nodes = json.loads(path.read_text())
  unobstructed = np.array([node["unobstructed"] for node in nodes])
  assert (unobstructed == unobstructed.T).all()
  assert not unobstructed.diagonal().any()
  graph = nx.Graph()
  for node in nodes:
    assert node["included"] and len(node["pose"]) == 16
    assert len(node["visible"]) == len(nodes) and node["height"] > 0
    graph.add_node(node["image_id"], xyz=np.array(node["pose"])[[3, 7, 11]])
  names, positions = zip(*graph.nodes(data="xyz"), strict=True)
  for i, j in np.argwhere(unobstructed):
    length = math.dist(positions[i], positions[j])
    graph.add_edge(names[i], names[j], weight=length)
  return graph


def read_files(folder: pathlib.Path) -> dict[pathlib.Path, bytes]:
  return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.*")}


def direction(offset: np.ndarray) -> tuple[float, float]:
  """Returns heading and elevation in degrees."""
  dx, dy, dz = offset
  heading, elevation = math.atan2(dx, dy), math.atan2(dz, math.hypot(dx, dy))
  return math.degrees(heading), math.degrees(elevation)


def edge_direction(graph: nx.Graph, a: str, b: str) -> tuple[float, float]:
  return direction(graph.nodes[b]["xyz"] - graph.nodes[a]["xyz"])


def nearest_view(heading: float, elevation: float) -> int:
  row = min(max(round(elevation / 30), -1), 1) + 1
  return 12 * row + round(heading / 30) % 12


def strongest(view: np.ndarray, names: tuple[str, ...]) -> str:
  scores = appearance.CONCEPT_VECTORS @ view
  return max(names, key=lambda name: scores[appearance.CONCEPTS.index(name)])


def chunks_of(record: Record) -> Iterator[tuple[list[str], int, int]]:
  """Yields each chunk's words, and its first and last position from 0."""
  chunk_lists = ast.literal_eval(record["new_instructions"])
  for chunks, spans in zip(chunk_lists, record["chunk_view"], strict=True):
    for words, (first, last) in zip(chunks, spans, strict=True):
      yield words, first - 1, last - 1


def test_houses_are_connected_and_house_sized(graphs: Graphs) -> None:
  degrees = []
  for graph in graphs.values():
    assert nx.is_connected(graph)
    assert 35 <= len(graph) <= 70
    assert all(1.5 < w < 4 for _, _, w in graph.edges(data="weight"))
    degrees += [degree for _, degree in graph.degree]
  assert max(degrees) <= 9
  assert 3.5 < np.mean(degrees) < 4.5


def test_some_houses_have_stairs(graphs: Graphs) -> None:
  has_stairs = {
    any(abs(edge_direction(graph, *edge)[1]) > 15 for edge in graph.edges)
    for graph in graphs.values()
  }
  assert has_stairs == {True, False}


def test_the_busiest_edge_is_usually_between_rooms() -> None:
  between_rooms = []
  for seed in range(10):
    house = building.build_house(np.random.default_rng(seed), floors=1)
    betweenness = nx.edge_betweenness_centrality(nx.Graph(house.adjacency))
    a, b = max(betweenness, key=betweenness.get)
    between_rooms.append(house.room_ids[a] != house.room_ids[b])
  assert np.mean(between_rooms) >= 0.6


def test_every_viewpoint_has_its_own_id_and_panorama(
  graphs: Graphs, panoramas: dict[str, np.ndarray]
) -> None:
  viewpoints = [name for graph in graphs.values() for name in graph]
  assert sorted(viewpoints) == sorted(panoramas)
  assert 0.3 < np.std(list(panoramas.values())) < 1


def test_paths_are_walkable_and_shortest(
  graphs: Graphs, records: list[Record]
) -> None:
  for record in records:
    graph, path = graphs[record["scan"]], record["path"]
    length = nx.path_weight(graph, path, "weight")
    shortest = nx.dijkstra_path_length(graph, path[0], path[-1])
    assert length == pytest.approx(shortest)
    assert record["distance"] == pytest.approx(length, abs=0.006)
    assert 4 <= len(path) <= 7 and length >= 5
    assert 0 <= record["heading"] < math.tau


def test_splits_are_disjoint(
  folder: pathlib.Path, records: list[Record]
) -> None:
  train, seen, unseen = (
    {record["scan"] for record in read_split(folder, f"R2R_{split}")}
    for split in SPLITS
  )
  assert seen and seen <= train
  assert unseen and not unseen & train
  assert len({(r["path"][0], r["path"][-1]) for r in records}) == len(records)
  assert len({r["path_id"] for r in records}) == len(records)


@pytest.mark.parametrize("split", SPLITS)
def test_fgr2r_extends_r2r(folder: pathlib.Path, split: str) -> None:
  chunked = read_split(folder, f"FGR2R_{split}")
  for record in chunked:
    del record["new_instructions"], record["chunk_view"]
  assert chunked == read_split(folder, f"R2R_{split}")


def test_chunks_tile_instruction_and_path(records: list[Record]) -> None:
  for record in records:
    assert len(record["instructions"]) == 3
    for text, chunks, spans in zip(
      record["instructions"],
      ast.literal_eval(record["new_instructions"]),
      record["chunk_view"],
      strict=True,
    ):
      words = re.sub("[.,]", "", text.lower()).split()
      assert list(itertools.chain(*chunks)) == words
      assert len(chunks) == len(spans)
      assert spans[0][0] == 1 and spans[-1][1] == len(record["path"])
      for (first, last), (next_first, _) in itertools.pairwise(spans):
        assert last - first in (1, 2) and last == next_first
      stops = [bool({"stop", "wait", "stand"} & set(c)) for c in chunks]
      assert stops[-1] and not any(stops[:-1])


def test_instructions_are_short_and_use_few_words(
  records: list[Record],
) -> None:
  texts = [text.lower() for r in records for text in r["instructions"]]
  assert np.mean([15 <= len(text.split()) <= 35 for text in texts]) > 0.97
  assert 100 < len(set(re.findall(r"\w+", " ".join(texts)))) < 170


def test_direction_words_agree_with_geometry(
  graphs: Graphs, records: list[Record]
) -> None:
  turn_sizes = {
    "straight": (0, 25),
    "forward": (0, 25),
    "slightly": (20, 70),
    "veer": (20, 70),
    "left": (20, 160),
    "right": (20, 160),
    "sharp": (110, 160),
    "around": (155, 180),
  }
  climbs = {"up": 1, "upstairs": 1, "climb": 1}
  climbs |= {"down": -1, "downstairs": -1, "descend": -1}
  checked: set[str] = set()
  for record in records:
    edges = itertools.pairwise(record["path"])
    headings, elevations = np.transpose(
      [edge_direction(graphs[record["scan"]], *edge) for edge in edges]
    )
    turns = np.diff(headings, prepend=math.degrees(record["heading"]))
    turns = (turns + 180) % 360 - 180
    for words, first, last in chunks_of(record):
      checked.update(words)
      for word in turn_sizes.keys() & words:
        smallest, largest = turn_sizes[word]
        assert smallest <= abs(turns[first]) <= largest
      if {"left", "right"} & set(words):
        assert ("right" in words) == (turns[first] > 0)
      # No turn hides inside a chunk, and no stairs go unmentioned.
      assert (abs(turns[first + 1 : last]) < 25).all()
      slopes = elevations[first:last]
      said = [climbs[word] for word in words if word in climbs]
      assert said == np.sign(slopes[abs(slopes) > 15]).tolist()
  assert checked >= {*turn_sizes, *climbs}


@pytest.mark.parametrize("seed", range(4))
def test_a_neighbors_view_shows_it(seed: int) -> None:
  rng = np.random.default_rng(seed)
  house = building.build_house(rng, floors=1 + seed % 2)
  features = appearance.render_panoramas(rng, house)
  passages = ("open floor", "door", "stairs up", "stairs down")
  shown = []
  for here, exits in enumerate(house.exits):
    for there, passage in exits.items():
      offset = house.positions[there] - house.positions[here]
      view = features[here, nearest_view(*direction(offset))]
      shown.append(
        strongest(view, catalog.ROOMS) == house.rooms[there]
        and strongest(view, catalog.OBJECTS) == house.objects[there]
        and strongest(view, passages) == passage.value
      )
  # Now and then two neighbours share a view.
  assert np.mean(shown) > 0.97


def test_named_landmarks_are_in_view(
  graphs: Graphs, records: list[Record], panoramas: dict[str, np.ndarray]
) -> None:
  object_called = {
    word: name
    for name in catalog.OBJECTS
    for word in phrases.SYNONYMS.get(name, (name,))
  }
  in_view = []
  for record in records:
    for words, _, last in chunks_of(record):
      named = [object_called[word] for word in words if word in object_called]
      if named:
        here, there = record["path"][last - 1 : last + 1]
        angles = edge_direction(graphs[record["scan"]], here, there)
        view = panoramas[here][nearest_view(*angles)]
        in_view.append(strongest(view, catalog.OBJECTS) == named[-1])
  assert np.mean(in_view) > 0.97


def test_output_depends_only_on_the_seed(tmp_path: pathlib.Path) -> None:
  write_houses(tmp_path / "first", seed=1, **TINY)
  write_houses(tmp_path / "other", seed=2, **TINY)
  # A second interpreter orders sets differently.
  script = (
    "import pathlib, sys; from rem_jax.data.houses import write_houses; "
    f"write_houses(pathlib.Path(sys.argv[1]), seed=1, **{TINY})"
  )
  subprocess.run(
    [sys.executable, "-c", script, tmp_path / "again"],
    cwd=pathlib.Path(__file__).parents[2],
    env=os.environ | {"PYTHONHASHSEED": "123"},
    check=True,
  )
  first = read_files(tmp_path / "first")
  assert first == read_files(tmp_path / "again")
  assert first != read_files(tmp_path / "other")


def test_the_smallest_size_fills_every_split(tmp_path: pathlib.Path) -> None:
  write_houses(tmp_path, train_houses=1, unseen_houses=1, paths_per_house=1)
  assert all(len(read_split(tmp_path, f"R2R_{s}")) == 1 for s in SPLITS)


@pytest.mark.parametrize(
  ("sizes", "message"),
  [({"train_houses": 0}, "positive"), ({"paths_per_house": 9999}, "has only")],
)
def test_impossible_sizes_are_refused(
  tmp_path: pathlib.Path, sizes: dict[str, int], message: str
) -> None:
  with pytest.raises(ValueError, match=message):
    write_houses(tmp_path, **sizes)
