#!/usr/bin/env bash
# Checks, times and profiles the library on a GPU machine that has JAX, Flax,
# Optax, Orbax, PyTorch, sacreBLEU, safetensors and pytest, but no network.
#
#   launch/gpu_check.sh pack TEST_DATA   here, in the root: fills .carry/ (about 10 MB)
#   launch/gpu_check.sh run OUTPUT_DIR   there, in the root: tests, benchmark, profile, training
#   launch/gpu_check.sh exec COMMAND...  there: any command, with the packed files
set -euo pipefail

carry=.carry
unpacked=${TMPDIR:-/tmp}/rem_jax_carry

pack() {
  rm -rf "$carry/wheels"
  python3 -m pip download --quiet --no-deps --only-binary=:all: \
    --python-version "${TARGET_PYTHON:-3.12}" --platform manylinux2014_x86_64 \
    --dest "$carry/wheels" ml_collections msgspec tensorboardX tokenizers
  tar --create --xz --dereference --file "$carry/data.tar.xz" --directory "$1" \
    data/r2r data/blocks golden parity
}

unpack() {
  if [[ ! -d $unpacked/site ]]; then
    mkdir -p "$unpacked"
    tar --extract --file "$carry/data.tar.xz" --directory "$unpacked"
    python3 -m pip install --quiet --no-index --no-deps \
      --target "$unpacked/site" "$carry"/wheels/*.whl
  fi
  export PYTHONPATH=$unpacked/site:$PWD REM_JAX_TEST_DATA=$unpacked
  export JAX_COMPILATION_CACHE_DIR=$unpacked/compiled
  export PYTHONUNBUFFERED=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
}

run() {
  local source=--source_dir=$REM_JAX_TEST_DATA/data/r2r
  XLA_FLAGS= python3 -m pytest -q -n 4 -W ignore tests/agents tests/training tests/world \
    tests/runtime/test_ragged.py tests/runtime/test_noise.py \
    tests/blocks/test_models.py
  python3 -m rem_jax.bench "$source" --repeats=50 --json | tee "$1/bench.json"
  python3 -m rem_jax.bench "$source" --only=ilrl_update --repeats=5 \
    --profile_dir="$unpacked/trace"
  tar --create --gzip --file "$1/trace.tar.gz" --directory "$unpacked" trace
  time python3 -m rem_jax.main --config=r2r_captions "$source" --notfds \
    --data_dir="$unpacked/cache" --workdir="$unpacked/r2r_captions"
  cp "$unpacked/r2r_captions/results.json" "$1"
  for config in unlabeled_bisk unlabeled_best; do
    time python3 -m blocks_jax.main --config=$config --config.members=5 --notfds \
      --source_dir="$REM_JAX_TEST_DATA/data/blocks" \
      --data_dir="$unpacked/cache" --workdir="$unpacked/$config"
    cp "$unpacked/$config/metrics.jsonl" "$1/$config.jsonl"
  done
}

case ${1:-} in
  pack) pack "${2:?name the test data folder}" ;;
  run) mkdir -p "${2:?name an output folder}" && unpack && run "$2" ;;
  exec) unpack && "${@:2}" ;;
  *) sed -n '2,7s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
