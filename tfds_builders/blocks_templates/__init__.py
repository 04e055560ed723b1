"""The `blocks_templates` dataset."""
