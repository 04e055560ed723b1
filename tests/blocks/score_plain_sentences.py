"""Scores a workdir on the plain sentences, through `predict`.

python -m tests.blocks.score_plain_sentences WORKDIR labeled|unlabeled
"""

import json
import math
import pathlib
import sys
import tempfile

import numpy as np

from tests.blocks.plain_sentences import cases
from tests.helpers import command


def errors(workdir, labeled, *flags):
  """Returns each sentence's source and target distance."""
  requests, gold = zip(*cases(labeled), strict=True)
  with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "plain.jsonl")
    path.write_text("\n".join(map(json.dumps, requests)))
    arguments = f"--workdir={workdir}", f"--input={path}", *flags
    result = command("predict", *arguments, package="blocks_jax")
  assert result.returncode == 0, result.stderr
  answers = map(json.loads, result.stdout.splitlines())
  return {
    request["instruction"]: (
      math.dist(*(request["blocks"][m["source"]] for m in moves)) / 0.1524,
      math.dist(*(m["target"] for m in moves)) / 0.1524,
    )
    for request, *moves in zip(requests, gold, answers, strict=True)
  }


if __name__ == "__main__":
  found = errors(sys.argv[1], sys.argv[2] == "labeled")
  for sentence, (source, target) in found.items():
    print(f"{source:5.2f} {target:5.2f}  {sentence}")
  print("{:5.2f} {:5.2f}  mean".format(*np.mean(list(found.values()), 0)))
