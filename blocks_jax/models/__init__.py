"""The three backbones and the auxiliary heads."""
