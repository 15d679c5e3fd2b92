"""Turns a depth camera's frames into the obstacles about a walking robot."""
