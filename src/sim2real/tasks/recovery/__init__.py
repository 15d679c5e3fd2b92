"""Get up from a fall."""
