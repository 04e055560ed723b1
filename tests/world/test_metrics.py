import numpy as np
import pytest

from rem_jax.data.episodes import Episode
from rem_jax.data.scans import Scan
from rem_jax.world import metrics

# A corridor with a viewpoint every 1.5 m.
CORRIDOR = Scan(
  "s",
  tuple("abcde"),
  np.outer(np.arange(5), [1.5, 0, 0]),
  np.array([[0, 1], [1, 2], [2, 3], [3, 4]]),
)


def scores(path, walk):
  episode = Episode("0_0", "s", tuple(path), 0.0, "")
  return metrics.summarize(metrics.measure({"s": CORRIDOR}, [episode], [walk]))


@pytest.mark.parametrize("path", ["abcd", "a"])
def test_following_the_path_is_perfect(path):
  measured = scores(path, "aa" + path)
  assert measured.pop("length") == 1.5 * (len(path) - 1)
  assert measured.pop("nav_error") == 0
  assert set(measured.values()) == {1}


def test_overshooting_by_exactly_the_radius():
  assert scores("abc", "abcde") == pytest.approx(
    {
      "length": 6,
      "nav_error": 3,
      "oracle_success": 1,
      "success": 0,
      "spl": 0,
      "cls": 0.5,
      "ndtw": np.exp(-4.5 / 9),
      "sdtw": np.exp(-4.5 / 9),
    }
  )


def test_a_detour_costs_spl():
  assert scores("abc", "ababc")["spl"] == 0.5
  assert scores("aba", "aba")["spl"] == 0
