"""The sentences that a run trains on, and each network's share of them."""

import functools
import math

import numpy as np

from blocks_jax.data import composed, mirroring, names, templates
from blocks_jax.data.examples import Example
from blocks_jax.data.tables import Encoder, Rows
from blocks_jax.data.text import Vocabulary
from blocks_jax.settings import Settings
from blocks_jax.training.batches import Batches


class Material:
  """Made from the training split alone."""

  def __init__(
    self,
    settings: Settings,
    train: list[Example],
    vocabulary: Vocabulary | None = None,
  ):
    self._settings, self._train = settings, train
    self.decorations = sorted({example.decoration for example in train})
    self._labeled = "blank" not in self.decorations
    self.encoder = Encoder(vocabulary or self._count(), settings.links_names)

  def batches(self, seed: int) -> Batches:
    """Returns a member's batches of real and of augmented sentences."""
    settings, (table, moves) = self._settings, self._table
    real = moves[: len(moves) - len(self._composed)]
    # A seed's smaller fractions lie within its larger ones.
    kept = np.random.default_rng(seed).permutation(np.unique(real))
    kept = kept[: math.ceil(settings.train_fraction * len(kept))]
    parts = [(np.flatnonzero(np.isin(real, kept)), 1.0)]
    if self._composed:
      ratio = settings.augmentation.composed_ratio
      parts.append((np.arange(len(real), len(moves)), ratio))
    groups = moves if settings.batch_by_move else None
    return Batches(table, parts, settings, seed, groups)

  def pretraining_batches(self, seed: int, role: tuple[bool, bool]) -> Batches:
    """Returns batches of the role's templates, in equal shares."""
    spec = self._settings.pretraining
    usual = ("Labeled", "Labeled") if self._labeled else ("TA,TR", "SA,SR")
    chosen = spec.source or usual[0], spec.target or usual[1]
    kinds = sorted(
      {
        kind
        for listed, learns in zip(chosen, role, strict=True)
        for kind in listed.split(",")
        if learns
      }
    )
    examples = [
      example
      for kind in kinds
      for example in _templates(kind, "train", spec.examples // len(kinds))
    ]
    table = self._rows(examples)
    parts = [(np.arange(len(examples)), 1.0)]
    return Batches(table, parts, self._settings, seed)

  @functools.cached_property
  def _table(self) -> tuple[Rows, np.ndarray]:
    """Returns the rows, the composed ones last, and each one's move."""
    examples = self._train + self._mirrored + self._composed
    return self._rows(examples), np.array([e.move for e in examples])

  @functools.cached_property
  def _composed(self) -> list[Example]:
    size = self._settings.augmentation.composed
    return composed.generate(self.decorations, size, "augmentation")

  @functools.cached_property
  def _mirrored(self) -> list[Example]:
    if not self._settings.augmentation.mirror:
      return []
    return [image for e in self._train for image in mirroring.mirror_images(e)]

  def _rows(self, examples: list[Example]) -> Rows:
    """Pads as the training split does, so that one compiled shape serves."""
    width = max(len(example.tokens) for example in self._train)
    slots = max(len(example.blocks) for example in self._train)
    return self.encoder.rows(examples, width, slots)

  def _count(self) -> Vocabulary:
    always = {
      word
      for decoration in self.decorations
      for word in templates.words(labeled=decoration != "blank")
    }
    always.update(*(example.tokens for example in self._composed))
    if self._settings.augmentation.mirror:
      always |= mirroring.words()
    if self._settings.links_names:
      always.add(names.NAME)
    return Vocabulary.count((example.tokens for example in self._train), always)


_templates = functools.lru_cache(8)(templates.generate)
