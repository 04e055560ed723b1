"""What commands show to users without a traceback."""


class InputError(ValueError):
  """A file, flag or config cannot be used. The message says which and why."""


class Interrupted(KeyboardInterrupt):
  """A signal stopped a run, which has been saved."""

  def __init__(self, signal_number: int, step: int):
    super().__init__(
      f"Stopped and saved at step {step}. The same command resumes."
    )
    self.signal_number = signal_number
