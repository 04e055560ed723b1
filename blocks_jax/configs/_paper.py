"""What the paper's configs have in common."""

from ml_collections import ConfigDict

from blocks_jax import settings

# Batches of 9 in one pass over each training split.
EPOCH = {"blocks_labeled": 1_319, "blocks_unlabeled": 277}


def baseline(dataset: str, backbone: str) -> ConfigDict:
  """At most 40 epochs, keeping the best on dev, with neither augmentation."""
  config = settings.defaults()
  config.dataset, config.backbone = dataset, backbone
  config.subtasks = "joint" if backbone == "tan" else "separate"
  config.num_steps = 40 * EPOCH[dataset]
  config.checkpoint_every = 5 * EPOCH[dataset]
  config.log_every = config.selection.every = EPOCH[dataset]
  return config
