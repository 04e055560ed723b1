"""Inputs of the published sizes that need no download."""

import numpy as np

from rem_jax.data.episodes import Corpus
from rem_jax.data.features import FeatureStore
from rem_jax.data.wordpieces import WordPieces
from rem_jax.experiment import Experiment
from rem_jax.settings import Settings, VlnBertSettings
from rem_jax.world.geometry import VIEWS

_BERT_VOCABULARY = 30_522


def experiment(
  settings: Settings, corpus: Corpus, image_width: int
) -> Experiment:
  vocabulary = None
  if isinstance(settings, VlnBertSettings):
    texts = (episode.instruction for episode in corpus.splits["train"])
    words = WordPieces.count(texts).words
    unused = (f"[unused{i}]" for i in range(len(words), _BERT_VOCABULARY))
    vocabulary = WordPieces([*words, *unused])
  features = _random_features(corpus, image_width)
  return Experiment(settings, corpus, features, vocabulary)


def _random_features(corpus: Corpus, width: int) -> FeatureStore:
  """Returns a different panorama for every viewpoint, so no cache can help."""
  places = [(s.name, v) for s in corpus.scans.values() for v in s.viewpoints]
  rng = np.random.default_rng(0)
  pool = rng.random((4096, width), np.float32).astype(np.float16)
  values = pool[rng.integers(len(pool), size=(len(places), VIEWS))]
  return FeatureStore("random features", places, values)
