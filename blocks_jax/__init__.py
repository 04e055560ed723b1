"""Blocks-world instruction following, with template and task augmentation."""
