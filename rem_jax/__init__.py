"""Vision-language navigation agents and Random Environmental Mixup."""
