"""Writes small corpora in the format of Bisk et al."""

import gzip
import json

from blocks_jax.data import composed, corpus


def episodes(decorations, count, stream):
  """Returns episodes of one move, each described twice."""
  found = []
  for example in composed.generate(decorations, count, stream):
    after = example.blocks.copy()
    after[example.source] = example.target
    sentences = [example.instruction, f"Now {example.instruction}"]
    found.append(
      {
        "decoration": example.decoration,
        "states": [example.blocks.tolist(), after.tolist()],
        "notes": [
          {"type": "A1", "start": 0, "finish": 1, "notes": ["Tidy up."]},
          {"type": "A0", "start": 0, "finish": 1, "notes": sentences},
        ],
      }
    )
  return found


def write_lines(path, records, newline="\n", start=""):
  text = start + "".join(json.dumps(record) + newline for record in records)
  path.write_bytes(gzip.compress(text.encode()))


def write_corpus(folder):
  for dataset, decorations in (
    ("blocks_unlabeled", ["blank"]),
    ("blocks_labeled", ["logo", "digit"]),
  ):
    for split, name in corpus.file_names(dataset).items():
      write_lines(folder / name, episodes(decorations, 30, split))
  return folder
