"""One experiment per module; `--config=NAME` calls its `get_config()`."""
