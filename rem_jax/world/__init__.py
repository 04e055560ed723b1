"""Navigation graphs as arrays: observing, moving, rewards and metrics."""
