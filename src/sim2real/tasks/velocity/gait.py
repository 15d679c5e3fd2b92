"""The gaits that the rewards ask for. Which foot is which follows from where it stands."""

from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.tasks.velocity.keys import GaitKeys


class Gait:
    def __init__(self, keys: GaitKeys, profile: Profile, pose: Array):
        corners: set[tuple[float, ...]] = set()
        if len(profile.feet) == 4:
            self.stance = profile.legs.motion(pose).positions
            """(feet, 3) m, in the base frame at the default pose."""
            sides = np.sign(self.stance - self.stance.mean(axis=0))[:, :2]
            corners = {tuple(side) for side in sides if side.all()}
        if len(corners) != 4:
            raise Refusal(
                f"A trot needs one foot at each of four corners, and '{profile.name}' does not "
                "stand so. Check feet.links and poses.stand in its profile."
            )
        self.height = profile.base_height(pose)
        self.lift = keys.lift * self.height
        """m, the top of a foot's swing."""
        self.keys = keys
        patterns = {"trot": sides.prod(axis=1), "pace": sides[:, 1], "stand": np.zeros(4)}
        self.patterns = np.array([patterns[name] for name in keys.tasks])
        """(tasks, feet) the sign of the half cycle in which each foot swings."""
        self.moving = np.asarray(self.patterns.any(axis=1))
        """(tasks,) whether each task follows the goal."""

    def idle(self, goal: Array) -> np.ndarray:
        """(robots,) whether the goal is so small that the robot should stand."""
        return np.einsum("ij,ij->i", goal, goal) < self.keys.idle_below**2

    def foot_heights(self, time: Array, idle: np.ndarray, task: Any = 0) -> Array:
        """(robots, feet) m above the ground: half a sine wave for each pair in turn."""
        wave = np.where(idle, 0.0, np.sin(2 * np.pi * self.keys.frequency * time))
        return self.lift * np.maximum(wave[:, None] * self.patterns[task], 0)
