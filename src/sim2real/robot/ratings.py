"""What a robot's joints can do, or may."""

from dataclasses import dataclass

from sim2real.robot.state import Array


@dataclass(frozen=True)
class JointRatings:
    """Each (joints,), in the profile's order."""

    lower: Array  # rad
    upper: Array  # rad
    torque: Array  # N·m
    speed: Array  # rad/s
