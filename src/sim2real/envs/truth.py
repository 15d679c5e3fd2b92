"""The simulator's own state of a batch: for rewards, critics and teachers, never for a policy."""

from dataclasses import dataclass, field

import numpy as np

from sim2real.robot.state import Array


@dataclass(frozen=True, slots=True)
class Truth:
    """With a row for each robot. Joints are in the profile's order."""

    joint_positions: Array  # (robots, joints) rad
    joint_velocities: Array  # (robots, joints) rad/s
    orientation: Array  # (robots, 4) base to world
    rotation: Array  # (robots, 3, 3) base to world
    position: Array  # (robots, 3) m, of the base
    linear_velocity: Array  # (robots, 3) m/s, base frame
    angular_velocity: Array  # (robots, 3) rad/s, base frame
    feet: Array  # (robots, feet, 3) m, each foot's lowest point in the world
    ground: Array = field(default_factory=lambda: np.zeros((1, 1)))  # (robots, feet) m, under each
    legs: Array | None = None  # (robots, feet, 3, 3) m: hip, knee and foot, if all shapes collide

    @property
    def tilt(self) -> Array:
        """(robots,) rad from upright."""
        return np.arccos(np.clip(self.rotation[:, 2, 2], -1, 1))

    @property
    def foot_heights(self) -> Array:
        """(robots, feet) m above the ground."""
        return self.feet[..., 2] - self.ground

    @property
    def height(self) -> Array:
        """(robots,) m, of the base above the mean ground under the feet."""
        feet = self.ground.shape[1]
        return self.position[:, 2] - self.ground @ np.full(feet, 1 / feet)
