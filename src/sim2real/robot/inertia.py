"""How much inertia each motor feels."""

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array


def felt_inertia(profile: Profile, armature: Array, in_links: bool = False) -> Array:
    """(joints,) kg·m² in the standing pose, with all other joints free and the robot in the air.

    An armature `in_links` turns with its link, so the joint feels less of it.
    """
    mobility = np.linalg.inv(mass_matrix(profile, armature, in_links))
    return 1 / mobility.diagonal()[: len(profile.joints)]


def mass_matrix(profile: Profile, armature: Array, in_links: bool = False) -> Array:
    """In the standing pose: of the joints, and then of the base's six axes if it floats."""
    description, count = profile.description, len(profile.joints)
    poses = description.poses(dict(zip(profile.joints, profile.keys.poses.stand, strict=True)))
    matrix = np.diag(np.concatenate([armature * (not in_links), np.zeros(6)]))
    twists: list[Array] = []  # (6, joints + 6): each body's velocity at the base's origin, and spin
    for body, pose in zip(description.bodies, poses, strict=True):
        twist = twists[body.parent].copy() if body.joint else np.eye(6, count + 6, count)
        if joint := body.joint:
            axis = pose[:3, :3] @ joint.axis
            own = (axis, 0 * axis) if joint.slides else (np.cross(pose[:3, 3], axis), axis)
            twist[:, profile.joints.index(joint.motor)] += joint.ratio * np.concatenate(own)
            if in_links:
                matrix += armature[profile.joints.index(joint.motor)] * twist[3:].T @ twist[3:]
        twists.append(twist)
        inertia, spin = body.inertia.physical().moved(pose), twist[3:]
        linear = twist[:3] - rotations.skew(inertia.centre) @ spin
        matrix += inertia.mass * linear.T @ linear + spin.T @ inertia.tensor @ spin
    free = count if profile.fixed_base else count + 6
    return matrix[:free, :free]
