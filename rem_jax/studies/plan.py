"""The study's settings, and which of them each table and figure needs."""

from typing import Any, NamedTuple

PAPERS_AMOUNT, PAPERS_SCENES = 7022, 116
# Figure 7's lines, with their amounts of data as multiples of the paper's.
SCENES, DATA = "more_scenes", "more_data"
TEMPLATES, SPOKEN = "templates", "back_translation"
LINES = {SCENES: (0.25, 1), DATA: (0.25, 1), TEMPLATES: (1, 8), SPOKEN: (1, 8)}

# A GPU takes about as long for an update of twice the configs' batch.
SCHEDULE: dict[str, Any] = {
  "num_steps": 2_000,
  "batch_size": 128,
  "optimizer.learning_rate": 3e-3,
  "checkpoint_every": 1_000_000,
  "augmented.templates": 0,
  "mixup.online_share": 1 / 3,
}


_MAPPER = "r2r_captions_map"
_LONGEST_SPLICE = 12  # Viewpoints, when lengths are not matched.


class Arm(NamedTuple):
  """One setting, which is run with each seed."""

  label: str
  keys: dict[str, Any]
  config: str = _MAPPER
  spoken: int = 0  # How many of the speaker's instructions it trains on.

  @property
  def all_keys(self) -> dict[str, Any]:
    if self.config != _MAPPER:
      return SCHEDULE | self.keys
    return SCHEDULE | {"objective.step_cap": _LONGEST_SPLICE} | self.keys


class Part(NamedTuple):
  title: str
  arms: list[str]  # The others are compared with the first.


def amount(ratio: float) -> int:
  return round(ratio * PAPERS_AMOUNT)


def point(line: str, ratio: float) -> str:
  whole = ratio == 1 and line in (SCENES, DATA)
  return "paper" if whole else f"{line}_{amount(ratio)}"


_OFF, _PAPER, _ONLINE = ({"mixup.mode": m} for m in ("off", "paper", "online"))
_EXTRA = _OFF | {"augmented.ratio": 0.5}  # A third of the data, as splices are.
# Fewer zeros make the same agent, which trains sooner.
_BLIND = {"features.blind": True, "features.caption_width": 4}
# The three ways in which the paper's mixing differs from online mixing.
_ANY_LENGTH = {"mixup.online_lengths": "any"}
_KEY_EDGES = {"mixup.online_edges": "key"}
_FIXED = {"mixup.online_pool": PAPERS_AMOUNT}

SPEAKER = Arm(
  "Speaker",
  _OFF
  | {
    "num_steps": 4_000,
    "batch_size": 64,
    "checkpoint_every": 1_000,
    "max_tokens": 64,
    "best_split": "val_seen",
    "back_translation.start_from": "best",
    "speaker.word_width": 128,
    "speaker.hidden_width": 256,
    "speaker_optimizer.learning_rate": 3e-3,
    "augmented.num_paths": amount(max(LINES[SPOKEN])),
  },
  "r2r_captions_envdrop",
)


def _ablations(mode: str) -> dict[str, Arm]:
  def arm(label: str, aligned: bool, views: int) -> Arm:
    keys = {"mixup.align_orientation": aligned, "mixup.replaced_columns": views}
    return Arm(label, {"mixup.mode": mode} | keys)

  return {
    f"{mode}_unaligned_0_views": arm("Unaligned, 0 views", False, 0),
    f"{mode}_unaligned": arm("Unaligned, 3 views", False, 3),
    f"{mode}_1_views": arm("Aligned, 1 view", True, 1),
    **{
      f"{mode}_{n}_views": arm(f"Aligned, {n} views", True, n)
      for n in (0, 2, 4)
    },
  }


def _off_and_online(name: str, config: str, **keys: Any) -> dict[str, Arm]:
  return {
    f"{name}_off": Arm("No mixing", _OFF | keys, config),
    f"{name}_online": Arm("Online", _ONLINE | keys, config),
  }


def _points() -> dict[str, Arm]:
  few = {"mixup.num_instructions": amount(0.25)}
  scenes = {"mixup.num_scenes": PAPERS_SCENES // 4}
  arms = {
    point(SCENES, 0.25): Arm(
      "The paper's, a quarter of its scenes", _PAPER | few | scenes
    ),
    point(DATA, 0.25): Arm("The paper's, a quarter of its data", _PAPER | few),
  }
  for ratio in LINES[TEMPLATES]:
    keys = _EXTRA | {"augmented.templates": amount(ratio)}
    arms[point(TEMPLATES, ratio)] = Arm(f"{amount(ratio):,} templated", keys)
  for ratio in LINES[SPOKEN]:
    label = f"{amount(ratio):,} back-translated"
    arms[point(SPOKEN, ratio)] = Arm(label, _EXTRA, spoken=amount(ratio))
  return arms


def _online(label: str, *changes: dict[str, Any]) -> Arm:
  return Arm(label, _ONLINE | {k: v for c in changes for k, v in c.items()})


ARMS = {
  "off": Arm("No mixing", _OFF),
  "paper": Arm("The paper's", _PAPER),
  "online": _online("Online"),
  "any_length": _online("Online, of any length", _ANY_LENGTH),
  "key_edges": _online("Online, at key edges only", _KEY_EDGES),
  "fixed": _online(f"Online, a fixed set of {PAPERS_AMOUNT:,}", _FIXED),
  "only_length": _online("Only with matched lengths", _KEY_EDGES, _FIXED),
  "only_variety": _online("Only at any edge", _ANY_LENGTH, _FIXED),
  "only_freshness": _online("Only fresh", _ANY_LENGTH, _KEY_EDGES),
  "share_55": _online("A share of 0.55", {"mixup.online_share": 0.55}),
  "share_80": _online("A share of 0.8", {"mixup.online_share": 0.8}),
  "doorways": _online("Doorways for sampled walks", {"mixup.online_detour": 6}),
  "learned": _online("Cut by the aligner", {"mixup.alignment": "learned"}),
  "bfloat16": _online("Online, in bfloat16", {"precision": "bfloat16"}),
  "blind_off": Arm("No mixing, no vision", _OFF | _BLIND),
  "blind_online": _online("Online, no vision", _BLIND),
  **_ablations("online"),
  **_ablations("paper"),
  **_points(),
  **_off_and_online("follower", "r2r_captions"),
  **_off_and_online("matcher", "r2r_captions_matcher"),
  # An episode of R4R holds two of R2R's, so half the batch sees each as often.
  **_off_and_online("r4r", "r4r_captions_map", batch_size=64),
}


def _part(title: str, arms: str) -> Part:
  return Part(title, arms.split())


def _table3(mode: str, whose: str) -> Part:
  return _part(
    f"Table 3: orientation alignment and cross viewpoints, in {whose} mixing",
    f"off {mode}_unaligned_0_views {mode}_unaligned {mode}_0_views {mode}",
  )


def _table4(mode: str, whose: str) -> Part:
  return _part(
    f"Table 4: replaced views, in {whose} mixing",
    f"{mode}_0_views {mode}_1_views {mode}_2_views {mode} {mode}_4_views",
  )


_POINTS = [point(line, ratio) for line in LINES for ratio in LINES[line]]
# In order of importance.
PARTS = {
  "modes": _part("Kinds of mixing", "off paper online"),
  "differences": _part(
    "Online mixing with one of the paper's choices",
    "online any_length key_edges fixed paper",
  ),
  "table3": _table3("online", "online"),
  "improvements": _part(
    "Changes to online mixing", "online share_55 doorways share_80"
  ),
  "figure7": Part(
    "Figure 7: the amount and kind of added data",
    [*dict.fromkeys(["off", *_POINTS]), "online"],
  ),
  "r4r": _part("R4R", "r4r_off r4r_online"),
  "blind": _part("Without vision", "blind_off blind_online off"),
  "follower": _part("The IL+RL agent", "follower_off follower_online"),
  "matcher": _part("The matcher", "matcher_off matcher_online"),
  "table4": _table4("online", "online"),
  "additions": _part(
    "The paper's choices with one of online mixing's",
    "off paper only_length only_variety only_freshness",
  ),
  "precision": _part("Precision", "online bfloat16"),
  "alignment": _part("Without an alignment file", "online learned"),
  "table3_paper": _table3("paper", "the paper's"),
  "table4_paper": _table4("paper", "the paper's"),
}
# What --only takes, with the arms of each. The speaker has runs of its own.
CHOICES: dict[str, list[str]] = {
  **{name: part.arms for name, part in PARTS.items()},
  **{name: [name] for name in ARMS},
  "speaker": [],
}
