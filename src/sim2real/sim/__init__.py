"""Simulated robots: the physics engines, and the motor and sensor models that they share."""
