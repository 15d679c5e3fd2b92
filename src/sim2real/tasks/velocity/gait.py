"""The gaits that the rewards ask for. Which foot is which follows from where it stands."""

import math
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.tasks.velocity.keys import GaitKeys


class Gait:
    def __init__(self, keys: GaitKeys, profile: Profile, pose: Array):
        self.stance = profile.legs.motion(pose).positions if profile.feet else np.zeros((1, 3))
        """(feet, 3) m, in the base frame at the default pose."""
        ahead, left = np.sign((self.stance - self.stance.mean(axis=0)).round(6)).T[:2]
        patterns = {"stand": 0 * left}
        if sorted(left) == [-1, 1]:
            patterns["walk"] = left
        elif len(left) == len(set(zip(ahead, left, strict=True))) == 4 and (ahead * left).all():
            patterns |= {"trot": ahead * left, "pace": left}
        for name in (name for name in keys.tasks if name not in patterns):
            need = "a foot on each side" if name == "walk" else "one foot at each of four corners"
            fix = "Check feet.links and poses.stand in its profile."
            if len(patterns) > 1:
                fix = f"Start from the task {'g1_walk' if 'walk' in patterns else 'go2_walk'}."
            raise Refusal(f"A {name} needs {need}, and '{profile.name}' does not stand so. {fix}")
        poses = profile.description.poses(dict(zip(profile.joints, pose, strict=True)))
        frames = map(profile.description.frames.__getitem__, profile.feet)
        self.soles = np.array([(poses[frame.body] @ frame.pose)[:3, :3] for frame in frames])
        """(feet, 3, 3) from each foot's link to the base, at the default pose."""
        self.height = profile.base_height(pose)
        self.lift = keys.lift * self.height
        """m, the top of a foot's swing."""
        self.keys = keys
        self.grounded = math.sin(math.pi * (keys.stance - 0.5))
        """How far the clock's sine rises before a foot does."""
        self.patterns = np.array([patterns[name] for name in keys.tasks])
        """(tasks, feet) the sign of the half cycle in which each foot swings."""
        self.moving = np.asarray(self.patterns.any(axis=1))
        """(tasks,) whether each task follows the goal."""

    def idle(self, goal: Array) -> np.ndarray:
        """(robots,) whether the goal is so small that the robot should stand."""
        return np.einsum("ij,ij->i", goal, goal) < self.keys.idle_below**2

    def foot_heights(self, time: Array, idle: np.ndarray, task: Any = 0) -> Array:
        """(robots, feet) m above the ground: the top of a sine wave for each foot in its turn."""
        wave = np.where(idle, 0.0, np.sin(2 * np.pi * self.keys.frequency * time))
        above = np.maximum(wave[:, None] * self.patterns[task] - self.grounded, 0)
        return self.lift / (1 - self.grounded) * above
