"""Follow a velocity command, on legs."""
