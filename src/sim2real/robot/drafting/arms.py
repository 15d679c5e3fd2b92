"""Telling an arm from its fingers, and finding its hand and a place for a camera beside it."""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.description import Description
from sim2real.robot.drafting.names import FINGER
from sim2real.robot.jaws import Jaws, closing_of, hand_shapes
from sim2real.robot.state import Array
from sim2real.robot.thing import USUAL_SIZE
from sim2real.robot.urdf import Mimics

FEWEST_JOINTS = 4  # to bring a hand anywhere, pointing down
FINGERTIP = 0.01  # m from the tips to the hand's point
STAND_OFF = 0.06  # m from a bare flange to the hand's point, so that a camera can see that
CAMERA_BACK, CAMERA_ASIDE, CAMERA_TILT = 0.055, 0.07, math.radians(22)  # as on the SO-101
_Z = np.eye(3)[2]


@dataclass(frozen=True)
class Arm:
    wrist: int  # the last body of its chain
    fingers: tuple[str, ...]  # the joints beyond it that have motors
    hand: Array  # (4, 4) in that body, with z along the fingers and x across them
    jaws: Jaws | None

    def camera(self, description: Description) -> Array:
        """(4, 4) in the wrist's body: on the hand's y side, looking past its point."""
        shapes = hand_shapes(description, self.wrist, self.hand, {})
        near = [shape for shape in shapes if shape.reach(_Z) > -CAMERA_BACK - 0.01]
        aside = max([CAMERA_ASIDE, *(shape.reach(np.eye(3)[1]) + 0.02 for shape in near)])
        turn = rotations.from_rpy(CAMERA_TILT + math.atan(aside / CAMERA_ASIDE - 1) / 2, 0, math.pi)
        turn = turn * (-1, -1, 1, 1)
        return self.hand @ rotations.pose((0, aside, -CAMERA_BACK), turn)


def find_wrist(description: Description, mimics: Mimics) -> int | None:
    """The end of one chain of joints, if all others are fingers on it."""
    coupled = {*mimics, *(leader for leader, _, _ in mimics.values())}
    parents, fingers = {body.parent for body in description.bodies}, set[int]()
    for index, body in enumerate(description.bodies):
        if joint := body.joint:
            named = FINGER.search(joint.name) or (index not in parents and FINGER.search(body.name))
            if named or joint.name in coupled or body.parent in fingers:
                fingers.add(index)
    chain = [index for index in range(len(description.bodies)) if index not in fingers]
    serial = [description.bodies[index].parent for index in chain[1:]] == chain[:-1]
    on_wrist = fingers <= set(description.below(chain[-1]))
    return chain[-1] if serial and on_wrist and len(chain) > FEWEST_JOINTS else None


def study_arm(description: Description, wrist: int) -> Arm:
    below = [description.bodies[index].joint for index in description.below(wrist)[1:]]
    fingers = tuple(joint.name for joint in below if joint and not joint.leader)
    along = _approach(description, wrist)
    side = np.eye(3)[np.abs(along).argmin()]
    hand, shut = _frame(side - (side @ along) * along, along), {}
    closing = closing_of(description, wrist, hand, fingers[0]) if len(fingers) == 1 else None
    if closing:
        hand, shut = _frame(hand[:3, :3] @ closing[1], along), {fingers[0]: closing[0]}
    shapes = hand_shapes(description, wrist, hand, shut)
    ends = [float(along @ f.pose[:3, 3]) for f in description.frames.values() if f.body == wrist]
    tip = max([shape.reach(_Z) for shape in shapes] + ([] if fingers and shapes else ends))
    point = np.array([0, 0, tip - FINGERTIP if fingers else tip + STAND_OFF])
    if closing:
        point[1] = max(shapes, key=lambda shape: shape.reach(_Z)).pose[1, 3]
    hand[:3, 3] = hand[:3, :3] @ point
    if jaws := closing and Jaws.measure(description, wrist, hand, fingers[0]):
        hand[:3, 3] += hand[:3, :3] @ jaws.middle(USUAL_SIZE)
    return Arm(wrist, fingers, hand, jaws)


def _approach(description: Description, wrist: int) -> Array:
    """(3,) in the wrist's body: towards its fingers or its flange."""
    joint = description.bodies[wrist].joint
    assert joint
    whole = hand_shapes(description, wrist, np.eye(4), {})
    points = [shape.pose[:3, 3] for shape in whole]
    points += [frame.pose[:3, 3] for frame in description.frames.values() if frame.body == wrist]
    out = max(points, key=lambda point: float(point @ point))
    if np.linalg.norm(out) < 0.02:  # The flange is at the joint.
        out = joint.pose[:3, 3] @ joint.pose[:3, :3]
    rolls = abs(out @ joint.axis) >= 0.4 * np.linalg.norm(out)
    axis = joint.axis if rolls else np.eye(3)[np.abs(out).argmax()]
    return axis * math.copysign(1, out @ axis)


def _frame(x: Array, z: Array) -> Array:
    pose, x = np.eye(4), x / np.linalg.norm(x)
    pose[:3, :3] = np.column_stack([x, np.cross(z, x), z])
    return pose
