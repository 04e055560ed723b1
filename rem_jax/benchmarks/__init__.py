"""Times the real code paths at the published sizes."""

from rem_jax.benchmarks.updates import BENCHMARKS, Workload

__all__ = ["BENCHMARKS", "Workload"]
