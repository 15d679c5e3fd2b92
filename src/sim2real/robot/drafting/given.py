"""What a description says beyond its links and joints, and what reading it left open."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Given:
    """The readers fill it in."""

    losses: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    """By the key of a profile's `actuators`, then by joint. Zero counts as not given."""
    keyframes: dict[str, dict[str, float]] = field(default_factory=dict)  # by name, then by joint
    mimics: dict[str, tuple[str, float, float]] = field(default_factory=dict)  # as in `urdf`
    imu: str | None = None  # the link at which a gyro or an accelerometer sits
    includes: list[str] = field(default_factory=list)  # a scene's files, which may name the robot
    floats: bool = False  # whether it says that the base is free
    doubts: list[str] = field(default_factory=list)
    """Where the clean URDF may differ from the robot. The profile marks them as a guess."""
