"""Our backbone, which relates words to blocks and blocks to one another."""

from blocks_jax.models.relational.backbone import Relational, RelationalSpec

__all__ = ["Relational", "RelationalSpec"]
