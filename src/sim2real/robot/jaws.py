"""What a gripper's shapes say about its jaws: how they move, and how much room is between them."""

from dataclasses import dataclass

import numpy as np

from sim2real.robot.description import Description, Shape
from sim2real.robot.state import Array

SAMPLES = 41  # openings, from closed to wide
PAD = 0.005  # m before and behind the hand's point, over which the gap is measured


@dataclass(frozen=True)
class Jaws:
    """In the hand's frame, whose z runs along the fingers. The arrays go from closed to wide."""

    across: Array  # (3,) unit vector along which they close
    positions: Array  # (n,) of the gripper's joint
    widths: Array  # (n,) m between them, rising
    middles: Array  # (n,) m along `across`, of that gap
    tip: float  # m that the fingers reach past the hand's point
    palm: float  # m behind that point, at which an object would meet the hand

    @staticmethod
    def measure(description: Description, body: int, mount: Array, joint: str) -> "Jaws | None":
        """`mount` is the hand's (4, 4) frame in that body. None if no two jaws face each other."""
        own = description.joints[joint]

        def at(position: float) -> list[Shape]:
            return hand_shapes(description, body, mount, {joint: position})

        if (closing := closing_of(description, body, mount, joint)) is None:
            return None
        closed, across, face = closing
        positions = np.linspace(closed, own.lower + own.upper - closed, SAMPLES)
        sides = np.array([across @ shape.pose[:3, 3] > face for shape in at(positions[4])])
        origins = np.outer((-PAD, 0, PAD), (0, 0, 1))
        faces: list[tuple[float, float]] = []
        for position in positions:
            spans = np.array([_crossing(shape, origins, across) for shape in at(position)])
            low = spans[~sides, 1].max(initial=-np.inf)
            high = spans[sides, 0].min(initial=np.inf)
            # A jaw on a hinge swings out of line with the other.
            if not np.isfinite(high - low) or (faces and high - low <= np.diff(faces[-1])):
                break
            faces.append((low, high))
        if len(faces) < 2 or np.diff(faces[-1]) <= 0:
            return None
        lows, highs = np.transpose(faces)
        positions, middles = positions[: len(faces)], (lows + highs) / 2
        tip = max(shape.reach(np.eye(3)[2]) for q in positions[::4] for shape in at(q))
        centre = (middles[-1] * across)[None]
        behind = [-_crossing(shape, centre, np.eye(3)[2])[1] for shape in at(positions[-1])]
        palm = min([depth for depth in behind if depth > 0], default=np.inf)
        return Jaws(across, positions, highs - lows, middles, tip, palm)

    def position(self, width: float) -> float:
        """Of the joint, for that gap or the nearest that it has."""
        return float(np.interp(width, self.widths, self.positions))

    def middle(self, width: float) -> Array:
        """(3,) m."""
        return np.interp(width, self.widths, self.middles) * self.across


def hand_shapes(
    description: Description, body: int, mount: Array, angles: dict[str, float]
) -> list[Shape]:
    """Those of a body and all that hangs on it, in the frame that has the pose `mount` in it."""
    poses = description.poses(angles)
    back = np.linalg.inv(poses[body] @ mount)
    return [
        Shape(shape.kind, shape.size, back @ poses[index] @ shape.pose, shape.link)
        for index in description.below(body)
        for shape in description.bodies[index].shapes
    ]


def closing_of(
    description: Description, body: int, mount: Array, joint: str
) -> tuple[float, Array, float] | None:
    """The stop at which the jaws are closed, the (3,) way that one opens, and its face along it."""
    own = description.joints[joint]
    ends = own.lower, own.upper
    if not np.isfinite(ends).all():
        return None
    shapes = [hand_shapes(description, body, mount, {joint: end}) for end in ends]
    moving = [
        pair for pair in zip(*shapes, strict=True) if not np.allclose(*(s.pose for s in pair))
    ]
    if not moving:
        return None
    tip = max(moving, key=lambda pair: max(shape.reach(np.eye(3)[2]) for shape in pair))
    shut = int(np.argmin([np.hypot(*shape.pose[:2, 3]) for shape in tip]))
    index = next(k for k, shape in enumerate(shapes[shut]) if shape is tip[shut])
    ajar = {joint: ends[shut] + 0.1 * (ends[1 - shut] - ends[shut])}
    way = (hand_shapes(description, body, mount, ajar)[index].pose - tip[shut].pose)[:3, 3]
    if (length := np.hypot(*way[:2])) < 1e-5:
        return None
    across = np.append(way[:2] / length, 0)
    return ends[shut], across, -tip[shut].reach(-across)


def _crossing(shape: Shape, origins: Array, direction: Array) -> tuple[float, float]:
    """Where the first of (n, 3) parallel lines enters the box around it, and the last leaves it."""
    turn = shape.pose[:3, :3]
    starts, steps = (origins - shape.pose[:3, 3]) @ turn, direction @ turn
    steps = np.where(np.abs(steps) < 1e-9, 1e-9, steps)
    planes = (np.multiply.outer((-0.5, 0.5), shape.extents)[:, None] - starts) / steps
    enters, leaves = planes.min(axis=0).max(axis=1), planes.max(axis=0).min(axis=1)
    hit = enters < leaves
    return float(enters[hit].min(initial=np.inf)), float(leaves[hit].max(initial=-np.inf))
