"""Poses to stand and to rest in, found by inverse kinematics with each foot below its hip."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Description, Shape
from sim2real.robot.drafting.feet import ANKLED
from sim2real.robot.drafting.names import listing
from sim2real.robot.kinematics import Legs
from sim2real.robot.state import Array

# Heights to try, as shares of a straight leg's. Bent knees leave room to lift and to push.
_HEIGHTS = (0.73, 0.8, 0.65, 0.88, 0.55, 0.95, 0.45)
_STAND_MARGIN, _REST_MARGIN = 0.1, 0.06  # rad from a stop
_REACHED = 1e-4  # m


@dataclass(frozen=True)
class Stance:
    stand: dict[str, float]  # rad, by joint
    rest: dict[str, float]
    leg_length: float  # m


class _Leg:
    def __init__(self, description: Description, foot: str):
        chain = description.chain(foot)
        self.names = [joint.name for joint in chain]
        self._description, self._foot = description, foot
        self._kinematics = Legs(description, self.names, [foot])
        self._lower, self._upper = np.array([(joint.lower, joint.upper) for joint in chain]).T
        zero = self._kinematics.motion(np.zeros(len(chain)))
        axes, points = zero.angular[0].T, self._points(np.zeros(len(chain)))
        self._has_ankle = len(chain) >= ANKLED
        sprawls = abs(axes[0, 2]) > 0.9 and not self._has_ankle
        self._pitching = np.abs(axes[:, 2]) < 0.5 if sprawls else np.abs(axes[:, 1]) > 0.7
        hip = int(self._pitching.argmax())
        if sprawls:  # like an insect: the foot is below the knee
            self._above = np.array([*points[-2, :2], points[hip, 2]])
            segments = np.linalg.norm(np.diff(points[hip:], axis=0), axis=1)
            self.length, self.drop = float(segments.sum()), float(segments[-1])
        else:
            self._above = np.array([points[hip, 0], points[-1, 1], points[hip, 2]])
            self.length = float(np.linalg.norm(np.diff(points[hip:, ::2], axis=0), axis=1).sum())
            self.drop = self.length

    def stand(self, depth: float) -> Array | None:
        """Of the ways to reach that far down, the one with the knee backwards and least turned."""
        signs = itertools.product((-0.8, 0.8), repeat=2)
        starts = [np.resize(pair, len(self.names)) * self._pitching for pair in signs]
        found = [q for q in (self.reach(depth, s, _STAND_MARGIN) for s in starts) if q is not None]

        def awkwardness(angles: Array) -> float:
            knee_forward = self._points(angles)[-2, 0] > self._above[0] + _REACHED
            return float(np.linalg.norm(angles)) + 0.5 * knee_forward

        return min(found, key=awkwardness, default=None)

    def reach(self, depth: float, angles: Array, margin: float) -> Array | None:
        """Damped least squares from `angles`, within the limits. A flat foot stays level."""
        target = self._above - (0, 0, depth)
        low, high = self._lower + margin, self._upper - margin
        for _ in range(60):
            angles = np.clip(angles, low, high)
            motion = self._kinematics.motion(angles)
            error, jacobian = target - motion.positions[0], motion.linear[0]
            if self._has_ankle:
                turning = self.length * motion.angular[0]
                error, jacobian = (
                    np.append(error, -turning @ angles),
                    np.vstack([jacobian, turning]),
                )
            if np.linalg.norm(error) < _REACHED:
                return angles
            damping = (0.02 * self.length) ** 2 * np.eye(len(angles))
            step = np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ error)
            angles = angles + step / max(1.0, 2 * np.abs(step).max())
        return None

    def _points(self, angles: Array) -> Array:
        """(joints + 1, 3): each joint, then the foot, in the base frame."""
        poses = self._description.poses(dict(zip(self.names, angles, strict=True)))
        bodies = zip(self._description.bodies, poses, strict=True)
        points = [
            pose[:3, 3] for body, pose in bodies if body.joint and body.joint.name in self.names
        ]
        frame = self._description.frames[self._foot]
        return np.array([*points, (poses[frame.body] @ frame.pose)[:3, 3]])


def find_stance(
    description: Description, feet: list[str], radius: float, source: str, notes: list[str]
) -> tuple[Description, Stance]:
    """The poses, and the description with shins that no longer reach past their feet."""
    legs = [_Leg(description, foot) for foot in feet]
    length, drop = np.mean([(leg.length, leg.drop) for leg in legs], axis=0).tolist()
    for share in _HEIGHTS if len(legs) > 2 else sorted(_HEIGHTS, reverse=True):
        if drop > 0 and (stand := _pose(legs, [leg.stand(share * drop) for leg in legs])):
            break
    else:
        raise Refusal(
            f"In {source}, no pose within the joint limits puts every foot below its hip. Check "
            "the limits and that z is up, or write the profile by hand (docs/profiles.md)."
        )
    description = _shorten_shins(description, feet, radius, stand, notes)
    rest = stand
    for depth in np.arange(share - 0.01, 0.2, -0.01) * drop:
        starts = [np.array([rest[name] for name in leg.names]) for leg in legs]
        pairs = zip(legs, starts, strict=True)
        lower = _pose(legs, [leg.reach(depth, start, _REST_MARGIN) for leg, start in pairs])
        if not lower or _clearance(description, feet, radius, lower) < 0:
            break
        rest = lower
    return description, Stance(stand, rest, length)


def _pose(legs: list[_Leg], solutions: list[Array | None]) -> dict[str, float]:
    """Empty unless every leg has a solution."""
    pose: dict[str, float] = {}
    for leg, angles in zip(legs, solutions, strict=True):
        if angles is None:
            return {}
        pose.update(zip(leg.names, (angles.round(2) + 0.0).tolist(), strict=True))
    return pose


def _ground(description: Description, feet: list[str], radius: float, poses: list[Array]) -> float:
    frames = [description.frames[foot] for foot in feet]
    return float(min((poses[frame.body] @ frame.pose)[2, 3] for frame in frames)) - radius


def _bottom(shape: Shape, pose: Array) -> float:
    return float(pose[2, 3]) - shape.reach(-pose[2, :3])


def _clearance(
    description: Description, feet: list[str], radius: float, angles: dict[str, float]
) -> float:
    """The height above the ground of the lowest shape that is not a foot."""
    poses = description.poses(angles)
    bottoms = [
        _bottom(shape, pose)
        for body, pose in zip(description.bodies, poses, strict=True)
        for shape in body.shapes
        if shape.link not in feet
    ]
    return min(bottoms, default=np.inf) - _ground(description, feet, radius, poses)


def _shorten_shins(
    description: Description,
    feet: list[str],
    radius: float,
    stand: dict[str, float],
    notes: list[str],
) -> Description:
    """A box fitted to a shin has corners that would touch the ground before the foot does."""
    poses = description.poses(stand)
    floor, cut = _ground(description, feet, radius, poses) + 0.5 * radius, []
    for index in {description.frames[foot].body for foot in feet}:
        body, shapes = description.bodies[index], []
        for shape in body.shapes:
            kept: Shape | None = shape
            if shape.link not in feet and _bottom(shape, poses[index]) < floor:
                shorter = (_shortened(shape, poses[index], s) for s in np.arange(0.95, 0.3, -0.05))
                kept = next((s for s in shorter if _bottom(s, poses[index]) >= floor), None)
                cut.append(shape.link)
            shapes += [kept] if kept else []
        description = description.with_body(index, replace(body, shapes=tuple(shapes)))
    if cut:
        notes.append(f"Cut back shapes that would touch the ground before a foot: {listing(cut)}.")
    return description


def _shortened(shape: Shape, body_pose: Array, share: float) -> Shape:
    """With a share of its length, and its upper end where it was."""
    axis = int(shape.extents.argmax()) if shape.kind == "box" else 2
    size, pose = list(shape.size), shape.pose.copy()
    size[axis if shape.kind == "box" else -1] *= share
    up = np.sign((body_pose @ pose)[2, axis]) * pose[:3, axis]
    pose[:3, 3] += up * (1 - share) * shape.extents[axis] / 2
    return replace(shape, size=tuple(size), pose=pose)
