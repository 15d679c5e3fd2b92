"""Giving a legged robot a base with x forward, y left and z up, which CAD exports often lack."""

import re
from dataclasses import replace

import numpy as np

from sim2real.robot.description import Description, Frame
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.legs import Leg, joint_poses
from sim2real.robot.drafting.names import FRONT, LEFT, unused
from sim2real.robot.state import Array


def hips_are_level(description: Description, legs: list[Leg]) -> bool:
    poses = joint_poses(description)
    spread = np.ptp([poses[leg.joints[0]][:3, 3] for leg in legs], axis=0)
    return bool(spread[2] <= 0.5 * spread[:2].max() and spread[1] > spread[2] + 1e-6)


def upright(
    description: Description, legs: list[Leg], given: Given, notes: list[str]
) -> Description:
    """Itself, unless its legs show that its base is turned. Then it has a new root link."""
    poses, joints = joint_poses(description), description.joints
    hips = np.array([poses[leg.joints[0]][:3, 3] for leg in legs])
    toes = np.mean([_middle(description, leg.end) for leg in legs], axis=0)
    down, spread = toes - hips.mean(axis=0), np.ptp(hips, axis=0)
    axes = np.abs([poses[name][:3, :3] @ joints[name].axis for name in legs[0].joints])

    def towards(pattern: re.Pattern[str]) -> Array:
        named = np.array([bool(pattern.search(leg.joints[0])) for leg in legs])
        return (hips - hips.mean(axis=0)).T @ named

    if len(legs) == 2:
        side = int(spread.argmax())
        up = int(np.abs(down * (np.arange(3) != side) * (1, 1, 3)).argmax())
        ahead = toes - np.mean([poses[leg.joints[-1]][:3, 3] for leg in legs], axis=0)
        ahead *= legs[0].has_ankle
    else:
        up = int((spread * (1, 1, 0.99)).argmin())
        # Legs that sprawl from an upright axis may point anywhere.
        pitching = axes.sum(axis=0) * (np.arange(3) != up) * (axes[0, up] < 0.9)
        side = 1 if up != 1 and pitching.max() < 1.3 * pitching[1] + 0.1 else int(pitching.argmax())
        side, ahead = side if side != up else 0, towards(FRONT)
    left = towards(LEFT)[side].round(6)
    if (side, up) == (1, 2) and not (left < 0 and ahead[0] < 0):
        return description
    y, z = np.eye(3)[side] * (np.sign(left) or 1), np.eye(3)[up] * (-np.sign(down[up]) or 1)
    z = np.eye(3)[2] if up == 2 else z
    if not left and np.cross(y, z) @ ahead < 0:
        y = -y
    if not (left or ahead.any()):
        given.doubts.append("no name tells its front from its back")
    turn = np.eye(4)
    turn[:3, :3] = np.cross(y, z), y, z
    name = unused("upright_base", description.frames)
    notes.append(f"Added the root link '{name}', so that x is forward, y left and z up.")
    return _rebased(description, name, turn)


def _middle(description: Description, index: int) -> Array:
    """(3,) of a body's shapes and its mass, in the base frame."""
    body, pose = description.bodies[index], description.poses({})[index]
    points = [body.inertia.centre, *(shape.pose[:3, 3] for shape in body.shapes)]
    return pose[:3, :3] @ np.mean(points, axis=0) + pose[:3, 3]


def _rebased(description: Description, name: str, turn: Array) -> Description:
    """With a root link in which the old one has the (4, 4) pose `turn`."""
    base, *bodies = description.bodies
    shapes = tuple(replace(shape, pose=turn @ shape.pose) for shape in base.shapes)
    base = replace(base, name=name, inertia=base.inertia.moved(turn), shapes=shapes)
    for index, body in enumerate(bodies):
        if body.joint and body.parent == 0:
            bodies[index] = replace(body, joint=replace(body.joint, pose=turn @ body.joint.pose))
    frames = {name: Frame(0, np.eye(4))}
    for link, frame in description.frames.items():
        frames[link] = frame if frame.body else Frame(0, turn @ frame.pose)
    return Description(description.name, (base, *bodies), frames)
