import pytest

from rem_jax.data.episodes import Episode
from rem_jax.training.speaking import References

TEXTS = {
  "1_0": "Walk past the sofa.",
  "1_1": "Go into the hall and wait there.",
  "2_0": "Climb the stairs, then stop.",
}


def test_bleu_compares_with_every_instruction_of_the_path():
  references = References(
    [Episode(name, "scan", ("a",), 0, text) for name, text in TEXTS.items()]
  )
  assert [episode.instr_id for episode in references.paths] == ["1_0", "2_0"]
  spoken = [
    "go into the hall and wait there .",
    "climb the stairs , then stop .",
  ]
  assert references.score(spoken) == pytest.approx({"bleu": 1, "words": 7.5})
  assert references.score(spoken[::-1])["bleu"] < 0.1
