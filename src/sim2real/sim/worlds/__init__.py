"""Obstacles about a robot, from a file or generated, and the same in every engine."""
