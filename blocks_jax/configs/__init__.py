"""One experiment per module, each with a `get_config()`."""
