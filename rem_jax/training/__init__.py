"""Rollouts, losses, the compiled update and evaluation."""
