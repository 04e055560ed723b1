"""The error that commands show to users without a traceback."""


class InputError(ValueError):
  """A file, flag or config cannot be used. The message says which and why."""
