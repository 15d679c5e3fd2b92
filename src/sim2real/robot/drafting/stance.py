"""Poses to stand and to rest in, found by inverse kinematics with each foot below its hip."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Description, Shape
from sim2real.robot.drafting.feet import Feet
from sim2real.robot.drafting.legs import Leg
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.reaching import STAND_MARGIN, LegSolver, Pose, room
from sim2real.robot.state import Array

# Heights to try, as shares of a straight leg's. Bent knees leave room to lift and to push.
_HEIGHTS = (0.73, 0.8, 0.65, 0.88, 0.55, 0.95, 0.45)
_REST_MARGIN = 0.06  # rad from a stop
# How much a foot's x, y, z, roll, pitch and yaw count, from the strictest try to the loosest.
_HEEDED = ((1, 1, 1, 1, 1, 1), (1, 0, 1, 0, 1, 0), (0, 0, 1, 0, 1, 0))
_OFF_CENTRE = 0.15  # of a leg's length, beyond which more than two feet go below the weight
_RESTING = re.compile(r"rest|(?<![a-z])sit|l(ie|ying|ay)|fold|sleep|stow|retract|prone", re.I)
_STANDING = re.compile(r"home|stand|default|nominal|init|ready|bent", re.IGNORECASE)


@dataclass(frozen=True)
class Stance:
    stand: Pose
    rest: Pose
    length: float  # m, of a leg or an arm
    keyframes: dict[str, str]  # the names of those from which `stand` and `rest` come


def find_stance(
    description: Description,
    limbs: list[Leg],
    feet: Feet,
    keyframes: Mapping[str, Pose],
    source: str,
    notes: list[str],
) -> tuple[Description, Stance]:
    """The poses, and the description with shins that no longer reach past their feet."""
    legs = [LegSolver(description, leg, foot) for leg, foot in zip(limbs, feet.links, strict=True)]
    length, drop = np.mean([(leg.length, leg.drop) for leg in legs], axis=0).tolist()
    given, names = _keyframes(description, keyframes), {}
    for name, stand in given["stand"].items():
        depths = [leg.adopt(stand) for leg in legs]
        if min(depths) > 0.4 * drop and np.ptp(depths) < 0.1 * drop:
            names["stand"], depth = name, float(np.mean(depths))
            break
    else:
        legs = [
            LegSolver(description, leg, foot) for leg, foot in zip(limbs, feet.links, strict=True)
        ]
        stand, depth = _standing(description, legs, feet, drop, source)
    description = _shorten_shins(description, feet, stand, notes)
    if name := next(iter(given["rest"]), ""):
        return description, Stance(stand, given["rest"][name], length, names | {"rest": name})
    if len(legs) == 2 and limbs[0].has_ankle:  # It would topple from a squat.
        return description, Stance(stand, stand, length, names)
    rest = stand
    for lowered in np.arange(depth - 0.01 * drop, 0.2 * drop, -0.01 * drop):
        lower = _pose(
            rest, legs, [leg.reach(lowered, leg.angles(rest), _REST_MARGIN) for leg in legs]
        )
        if not lower or _clearance(description, feet, lower) < 0:
            break
        rest = lower
    return description, Stance(stand, rest, length, names)


def _standing(
    description: Description, legs: list[LegSolver], feet: Feet, drop: float, source: str
) -> tuple[Pose, float]:
    """The pose, and the feet's depth below the hips."""
    neutral, biped = _inside(description, {}, STAND_MARGIN), len(legs) == 2
    depths = drop * np.array(
        sorted(_HEIGHTS, reverse=True) if biped and legs[0].has_ankle else _HEIGHTS
    )
    # A leg with few joints or tight stops may have to put its foot down elsewhere. Very many
    # such legs are rather the halves of linkages.
    for heeded, depth in itertools.product(_HEEDED if len(legs) <= 6 else _HEEDED[:1], depths):
        for leg in legs:
            leg.heeded = np.array(heeded[: len(leg.heeded)])
        if drop > 0 and (stand := _pose(neutral, legs, [leg.stand(depth) for leg in legs])):
            break
    else:
        raise Refusal(
            f"In {source}, no pose within the joint limits puts every foot on the ground. Check "
            "the limits and that z is up, or write the profile by hand (docs/profiles.md)."
        )
    for _ in range(3 * (biped or abs(_lean(description, feet, stand)) > _OFF_CENTRE * drop)):
        lean = _lean(description, feet, stand)
        for leg in legs:
            leg.shift(lean)
        moved = [leg.reach(depth, leg.angles(stand), STAND_MARGIN) for leg in legs]
        stand = _pose(stand, legs, moved) or stand
    return stand, float(depth)


def _lean(description: Description, feet: Feet, angles: Pose) -> float:
    """m by which the centre of mass is ahead of the middle of the soles."""
    pairs = list(zip(description.bodies, description.poses(angles), strict=True))
    whole = sum((body.inertia.moved(pose) for body, pose in pairs[1:]), pairs[0][0].inertia)
    ends = [
        pose[0, 3] + side * shape.reach(side * pose[0, :3])
        for body, pose in pairs
        for shape in body.shapes
        for side in (-1, 1)
        if shape.link in feet.links
    ]
    return float(whole.centre[0] - (min(ends) + max(ends)) / 2)


def hold_stance(description: Description, keyframes: Mapping[str, Pose], reach: float) -> Stance:
    """Of a robot without legs: its keyframes, or else each joint as near zero as it goes."""
    given = _keyframes(description, keyframes)
    names = {key: next(iter(poses)) for key, poses in given.items() if poses}
    stand = next(iter(given["stand"].values()), _inside(description, {}, STAND_MARGIN))
    return Stance(stand, next(iter(given["rest"].values()), stand), reach, names)


def _keyframes(description: Description, poses: Mapping[str, Pose]) -> dict[str, dict[str, Pose]]:
    """The candidates for `stand` and for `rest`, the likeliest first."""
    resting = [name for name in poses if _RESTING.search(name)]
    standing = [name for name in poses if _STANDING.search(name) or len(poses) == 1]
    return {
        "stand": {n: _inside(description, poses[n], 0.05) for n in standing if n not in resting},
        "rest": {name: _inside(description, poses[name], 0.001) for name in resting},
    }


def _inside(description: Description, pose: Pose, margin: float) -> Pose:
    """With every joint: those left out are at zero, and all are that far from their stops."""
    return {
        name: round(float(np.clip(pose.get(name, 0), *room(joint, margin))), 5) + 0.0
        for name, joint in description.joints.items()
    }


def _pose(others: Pose, legs: list[LegSolver], solutions: list[Array | None]) -> Pose:
    """Empty unless every leg has a solution."""
    pose = dict(others)
    for leg, angles in zip(legs, solutions, strict=True):
        if angles is None:
            return {}
        for joint, angle in zip(leg.joints, angles.tolist(), strict=True):
            pose[joint.name] = round(angle, 4 if joint.slides else 2) + 0.0
    return pose


def _ground(description: Description, feet: Feet, poses: list[Array]) -> float:
    frames = [description.frames[foot] for foot in feet.links]
    return float(min((poses[frame.body] @ frame.pose)[2, 3] for frame in frames)) - feet.radius


def _bottom(shape: Shape, pose: Array) -> float:
    return float(pose[2, 3]) - shape.reach(-pose[2, :3])


def _clearance(description: Description, feet: Feet, angles: Pose) -> float:
    """The height above the ground of the lowest shape that is not a foot."""
    poses = description.poses(angles)
    bottoms = [
        _bottom(shape, pose)
        for body, pose in zip(description.bodies, poses, strict=True)
        for shape in body.shapes
        if shape.link not in feet.links
    ]
    return min(bottoms, default=np.inf) - _ground(description, feet, poses)


def _shorten_shins(
    description: Description, feet: Feet, stand: Pose, notes: list[str]
) -> Description:
    """A box fitted to a shin has corners that would touch the ground before the foot does."""
    poses = description.poses(stand)
    floor, cut = _ground(description, feet, poses) + min(0.5 * feet.radius, 0.02), []
    for index in {description.frames[foot].body for foot in feet.links}:
        body, shapes = description.bodies[index], []
        for shape in body.shapes:
            kept: Shape | None = shape
            if shape.link not in feet.links and _bottom(shape, poses[index]) < floor:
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
