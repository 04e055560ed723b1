"""What Liu et al. (2021) report for the IL+RL agent with ResNet features."""

# By variant: success on val_seen, then success and SPL on val_unseen.
SCORES = {
  "off": (53.8, 46.2, 42.5),
  "paper": (58.2, 48.6, 44.8),
  "unaligned_0_views": (54.6, 46.0, 42.4),
  "unaligned": (56.8, 46.9, 42.8),
  "0_views": (55.6, 47.2, 43.2),
  "1_views": (56.8, 47.5, 43.4),
  "2_views": (57.2, 48.1, 44.1),
  "4_views": (57.6, 47.9, 44.3),
}
