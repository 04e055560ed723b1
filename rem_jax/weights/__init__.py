"""Reads PyTorch checkpoints and pretrained weights into our models."""
