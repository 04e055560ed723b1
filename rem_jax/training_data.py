"""Which episodes a config trains on."""

from rem_jax import datasets
from rem_jax.data import augmented as augmented_lib
from rem_jax.data.episodes import Corpus, Episode
from rem_jax.mixup import triplets
from rem_jax.runtime import copies, storage
from rem_jax.runtime.errors import InputError
from rem_jax.settings import EnvDropSettings, Settings


def episodes(settings: Settings, corpus: Corpus) -> list[Episode]:
  """Returns the training split and, with mixup, the triplets made from it."""
  chosen = corpus.splits["train"]
  if settings.mixup.mode == "paper":
    recipe = settings.mixup.recipe
    mixed = (
      corpus.splits.get(datasets.MIXED_SPLIT)
      if recipe == datasets.DATASETS[settings.dataset].recipe
      else triplets.mix(corpus.scans, chosen, recipe)
    )
    if not mixed:
      raise InputError(
        "No two training scans can be mixed: that takes edges of one slope "
        "at which an aligned instruction can be cut. Try "
        "--config.mixup.key_edges=false or --config.mixup.mode=off."
      )
    chosen = chosen + mixed
  longest = max(chosen, key=lambda episode: len(episode.path))
  _check_cap(
    settings, f"Training instruction {longest.instr_id}", len(longest.path)
  )
  return chosen


def augmented(
  settings: Settings, corpus: Corpus
) -> augmented_lib.Augmented | None:
  """Returns the paths for a speaker, or the user's pre-generated episodes."""
  has_speaker = isinstance(settings, EnvDropSettings)
  if settings.augmented.path:
    path = copies.local_copy(storage.locate(settings.augmented.path))
    extra = augmented_lib.read(path, corpus, instructions=not has_speaker)
    if extra.left_out:
      print(f"{path}: left out {extra.left_out:,} held-out paths.")
  elif has_speaker:
    extra = augmented_lib.sample(
      corpus,
      settings.augmented.num_paths,
      legs=datasets.DATASETS[settings.dataset].legs,
      seed=settings.seed,
    )
  else:
    return None
  _check_cap(settings, "The longest augmented path", extra.longest_path)
  return extra


def _check_cap(settings: Settings, what: str, decisions: int) -> None:
  if decisions > (cap := settings.objective.step_cap):
    raise InputError(
      f"{what} takes {decisions} decisions, but config.objective.step_cap "
      f"is {cap}"
    )
