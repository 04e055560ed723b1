"""The commands with every path in a bucket, against a local stand-in."""

import json
import shutil

import pytest

from tests import mock_gcs, mock_http
from tests.helpers import assert_refused, command

ROOT = f"gs://{mock_gcs.BUCKET}"


@pytest.fixture
def bucket(houses_dir, tmp_path):
  bucket = mock_gcs.Bucket()
  for path in houses_dir.rglob("*.*"):
    bucket.put(f"my houses/{path.relative_to(houses_dir)}", path.read_bytes())
  with mock_http.serving(bucket) as address:
    bucket.env = bucket.environment(address, tmp_path)
    yield bucket
  assert not [r for r in bucket.requests if "computeMetadata" in r.path]


def main(bucket, *flags, **options):
  return command(
    "main",
    "--config=demo",
    f"--source_dir={ROOT}/my houses",
    f"--data_dir={ROOT}/data",
    f"--workdir={ROOT}/my run",
    "--config.batch_size=4",
    "--config.checkpoint_every=2",
    "--config.log_every=1",
    "--config.optimizer.decay_share=0",
    *flags,
    env=bucket.env,
    **options,
  )


def test_a_run_moves_to_another_machine(bucket, tmp_path):
  (tmp_path / "here").mkdir()
  first = main(bucket, "--config.num_steps=3", cwd=tmp_path / "here")
  assert first.returncode == 0, first.stderr
  assert "Building the dataset" in first.stdout
  assert not any((tmp_path / "here").iterdir())
  assert "data/rem_houses/1.0.0/dataset_info.json" in bucket.objects

  # The next machine has no copies, and finds a save that a kill cut short.
  for name in "data/rem_houses", "data/rem_jax/features", "my houses":
    shutil.rmtree(tmp_path / "cache/rem_jax" / mock_gcs.BUCKET / name)
  bucket.put("my run/checkpoints/4/default/_METADATA", b"{")
  second = main(bucket, "--config.num_steps=6")
  assert second.returncode == 0, second.stderr
  assert "Resuming from step 3" in second.stdout
  assert "Building the dataset" not in second.stdout

  stored = {
    name.removeprefix("my run/"): content
    for name, (content, _) in bucket.objects.items()
    if name.startswith("my run/")
  }
  lines = stored["metrics.jsonl"].splitlines()
  assert [json.loads(line)["step"] for line in lines] == [1, 2, 3, 4, 5, 6]
  assert "val_unseen" in json.loads(stored["results.json"])
  assert {name.split("/")[0] for name in stored} == {
    *("checkpoints", "predictions", "tensorboard", "vocab.txt"),
    "locations.json",
    *("config.json", "controls.json", "metrics.jsonl", "results.json"),
  }
  steps = {n.split("/")[1] for n in stored if n.startswith("checkpoints/")}
  assert "6" in steps and len(steps) <= 2

  # The local copy of changed features must not be used.
  content, _ = bucket.objects["my houses/features.tsv"]
  bucket.put("my houses/features.tsv", content.partition(b"\n")[2])
  assert_refused(main(bucket, "--mode=eval"), "inputs.features")


def test_a_mistyped_bucket_is_not_made(bucket):
  assert_refused(main(bucket, "--workdir=gs://other/run"), "cannot list")
  assert_refused(main(bucket, "--workdir=s3://other/run"), "or a gs:// one")
  assert {request.method for request in bucket.requests} == {"GET"}
