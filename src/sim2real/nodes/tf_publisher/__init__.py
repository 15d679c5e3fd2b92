"""The robot's description and its tf tree."""
