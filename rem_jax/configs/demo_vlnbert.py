"""A small Recurrent VLN-BERT+REM, from scratch on generated houses.

  python -m rem_jax.main --config=demo_vlnbert --workdir=runs/demo_vlnbert

Two minutes on two CPU cores, to about 90% success on unseen houses.
"""

from ml_collections import ConfigDict

from rem_jax import settings
from rem_jax.configs import demo


def get_config() -> ConfigDict:
  config = settings.defaults("vlnbert")
  shared = demo.get_config().to_dict()
  del shared["method"], shared["agent"]
  config.update(shared)
  config.pretrained = ""
  config.batch_size = config.cpu_lanes = 16
  config.num_steps = 1_500
  config.agent.update(
    width=64,
    heads=2,
    feedforward_width=128,
    positions=128,
    language_layers=2,
    step_layers=2,
    critic_width=64,
    angle_copies=8,
    dropout=0.0,
    attention_dropout=0.0,
    feature_dropout=0.1,
    critic_dropout=0.0,
  )
  config.objective.reward = "shaped"
  config.optimizer.update(learning_rate=2e-3, clip_norm=5.0)
  return config
