#!/usr/bin/env bash
# Runs a training command as one process per Slurm task, with one GPU each.
#
#   sbatch --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 --time=4:00:00 \
#     launch/slurm.sh python -m rem_jax.main --config=r2r_ilrl --workdir=DIR
#   launch/slurm.sh --dry_run COMMAND...
#
# The run saves shortly before its time limit, and when it is preempted or
# cancelled. A requeued or resubmitted job resumes it.
#
#SBATCH --job-name=rem_jax
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

dry_run=false
if [[ ${1:-} == --dry_run ]]; then
  dry_run=true
  shift
fi
if (($# == 0)); then
  sed -n '2,9s/^# \?//p' "$0" >&2
  exit 2
fi

# Since Slurm 22.05, srun does not inherit sbatch's --cpus-per-task.
step=(srun --kill-on-bad-exit=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "$@" --cluster=slurm)
if $dry_run; then
  printf '%q ' "${step[@]}"
  echo
  exit
fi

# If this shell died of SIGTERM, the job would end before its tasks had saved.
trap : TERM
PYTHONUNBUFFERED=1 "${step[@]}"
