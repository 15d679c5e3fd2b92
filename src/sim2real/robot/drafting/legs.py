"""Telling the legs and the wheels from the rest."""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.robot.description import Description, Joint, Shape
from sim2real.robot.drafting.names import FOOT, LEG, NO_LEG, WHEEL
from sim2real.robot.state import Array
from sim2real.robot.wheels import PLACEHOLDER

_ROUND = 0.15  # of its radius, by which a tyre may be off its axle or below its wheel's reach


@dataclass(frozen=True)
class Leg:
    end: int  # the last body
    joints: tuple[str, ...]  # from the hip down, without a spine's or the wheel's
    wheel: str | None
    has_ankle: bool  # so that it can keep a flat foot or a wheel level


def may_roll(joint: Joint | None) -> bool:
    if joint is None or joint.slides:
        return False
    return joint.upper - joint.lower > (6.2 if WHEEL.search(joint.name) else PLACEHOLDER)


def find_wheels(description: Description) -> dict[int, str]:
    """Their joints, by body. CAD exports call knees continuous too, so that alone is no sign."""
    wheels, poses = {}, description.poses({})
    for index in _leaves(description):
        body = description.bodies[index]
        if not (body.joint and may_roll(body.joint)):
            continue
        axis, chain = body.joint.axis, description.chain(body.name)
        if WHEEL.search(" ".join([body.joint.name, *links(description, index)])):
            wheels[index] = body.joint.name
        elif abs(poses[index][1, :3] @ axis) > 0.7:
            size = float(np.linalg.norm(body.joint.pose[:3, 3]))
            places = [description.frames[name].pose[:3, 3] for name in links(description, index)]
            centred = all(off_axle(p, axis) < 0.1 * size for p in (*places, body.inertia.centre))
            alone = len(chain) > 2 and not any(map(may_roll, chain[:-1]))
            if centred and (tyres(body.shapes, axis) if body.shapes else alone):
                wheels[index] = body.joint.name
    return wheels


def tyres(shapes: tuple[Shape, ...], axis: Array) -> list[Shape]:
    """The shapes that are round about the axis, and about as large as the whole wheel."""
    radius = max((max(spokes(shape, axis)) for shape in shapes), default=0.0)
    return [shape for shape in shapes if min(spokes(shape, axis)) > (1 - _ROUND) * radius]


def spokes(shape: Shape, axis: Array) -> list[float]:
    """How far a shape reaches from the axis, all the way round."""
    across = np.linalg.svd(axis[None])[2][1:]
    angles = np.arange(16) * math.pi / 8
    return [shape.reach(np.array([math.cos(a), math.sin(a)]) @ across) for a in angles]


def off_axle(point: Array, axis: Array) -> float:
    return float(np.linalg.norm(np.cross(point, axis)))


def links(description: Description, body: int) -> list[str]:
    return [name for name, frame in description.frames.items() if frame.body == body]


def find_legs(description: Description, wheels: dict[int, str]) -> list[Leg]:
    """Chains of two or more joints with a leg's name or a wheel, or else four alike. Or none."""
    chains, names = {}, {}
    for index in _leaves(description):
        chain = [joint.name for joint in description.chain(description.bodies[index].name)]
        words = " ".join([*chain, *links(description, index)])
        if len(chain) >= 2 + (index in wheels) and not NO_LEG.search(words):
            chains[index], names[index] = chain[: len(chain) - (index in wheels)], words
    ends = [index for index in chains if LEG.search(names[index]) or index in wheels]
    if not ends:
        lengths = list({chain[0]: len(chain) for chain in chains.values()}.values())
        ends = [index for index in chains if lengths.count(len(chains[index])) >= 4]
    spine = _spine(description, {index: chains[index] for index in ends})
    by_hip: dict[str, int] = {}
    for index in sorted(
        ends, key=lambda i: (i in wheels, bool(FOOT.search(names[i])), len(chains[i]))
    ):
        chains[index] = [name for name in chains[index] if name not in spine]
        if len(chains[index]) >= 2:
            by_hip[chains[index][0]] = index  # Of a leg that branches, the likeliest end is last.
    if len(by_hip) < 2:
        return []
    ankled = 4 if len(by_hip) == 2 else 5  # joints, from which on a leg has an ankle
    return [
        Leg(i, tuple(chains[i]), wheels.get(i), len(chains[i]) >= ankled)
        for i in sorted(by_hip.values())
    ]


def _spine(description: Description, chains: dict[int, list[str]]) -> set[str]:
    """The joints that carry legs on both sides."""
    poses, places = description.poses({}), joint_poses(description)
    sides = {index: poses[index][1, 3] for index in chains}
    width = np.ptp(list(sides.values())) if sides else 0
    carried = {n: [sides[i] for i in chains if n in chains[i]] for n in places}
    return {name for name, ys in carried.items() if len(ys) > 1 and np.ptp(ys) > 0.6 * width}


def joint_poses(description: Description) -> dict[str, Array]:
    """(4, 4) of each joint at zero, in the base frame."""
    pairs = zip(description.bodies, description.poses({}), strict=True)
    return {body.joint.name: pose for body, pose in pairs if body.joint}


def _leaves(description: Description) -> list[int]:
    parents = {body.parent for body in description.bodies}
    return [index for index in range(len(description.bodies)) if index not in parents]
