"""Reach for a point, or pick up a cube and place it, with an arm at a table."""
