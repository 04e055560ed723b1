"""Navigation agents and the layers that they share."""
