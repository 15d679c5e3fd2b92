"""Letting down a quadruped that a stop in a step to the side has left propped on its legs.

Its hips would push it over if they turned first. A leg's first joint is its hip, and its second
swings the thigh.
"""

import math

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

PROPPED = 0.35  # the sine of its lean to one side
UNDER = 0.5  # of a resting foot's distance from the middle


def is_propped(profile: Profile, orientation: Array) -> bool:
    return bool(profile.feet and abs(rotations.matrix(orientation)[2, 1]) > PROPPED)


def folded(profile: Profile, pose: Array) -> Array:
    """The rest pose with the hips where they are. It lets down one that its upper legs prop."""
    end, hips = profile.keys.poses.rest.copy(), profile.legs.joints[:, 0]
    end[hips] = pose[hips]
    return end


def way_out(profile: Profile, pose: Array, orientation: Array) -> list[Array]:
    """From `folded` to rest, for one that still lies on its lower legs, all turned in under it.

    Their thighs swing up by a quarter turn, so that the feet are no levers when the hips turn.
    If one of them is turned out, the hips alone let it down, and the swing would tip it.
    """
    if not is_propped(profile, orientation):
        return []
    legs, poses = profile.legs, profile.keys.poses
    usual, now = (legs.motion(each).positions[:, 1] for each in (poses.rest, pose))
    lower = usual * rotations.matrix(orientation)[2, 1] < 0
    out = now[lower] / usual[lower]
    if legs.joints.shape[1] < 3 or not ((out < UNDER).any() and (out < 1).all()):
        return []
    thighs, swing = legs.joints[lower, 1], np.zeros(len(pose))
    swing[thighs] = np.sign(poses.rest - poses.stand)[thighs] * math.pi / 2
    limits = profile.allowed.lower, profile.allowed.upper
    return [np.clip(pose + swing, *limits), np.clip(poses.rest + swing, *limits), poses.rest]
