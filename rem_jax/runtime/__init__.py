"""What any experiment needs to run. Knows nothing of navigation."""
