"""The room that a walking robot takes."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array


def corners(profile: Profile, joints: Array) -> Array:
    """(n, 3) m in the base frame, of the box around each shape at these joint positions."""
    description = profile.description
    poses = description.poses(dict(zip(profile.joints, joints, strict=True)))
    bodies = zip(description.bodies, poses, strict=True)
    return np.vstack([shape.corners @ pose[:3].T for body, pose in bodies for shape in body.shapes])


def footprint(profile: Profile) -> tuple[Array, Array]:
    """The lowest and the highest (3,) corner of the box around the standing robot."""
    points = corners(profile, profile.keys.poses.stand)
    return points.min(axis=0), points.max(axis=0)


def soles_of(profile: Profile, base: Array, joints: Array) -> Array:
    """(feet, 3) m, for a base at this (4, 4) pose."""
    feet = profile.legs.motion(joints).positions @ base[:3, :3].T + base[:3, 3]
    return np.asarray(feet - (0, 0, profile.keys.feet.radius))
