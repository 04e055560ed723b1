"""Examples, their readers and their generators. Free of JAX."""
