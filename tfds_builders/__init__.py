"""TFDS builders. They store and load records; the packages make them."""
