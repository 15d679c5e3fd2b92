"""Giving each leg a foot or a tyre that the engines and the estimator know."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Body, Description, Frame, Shape
from sim2real.robot.drafting.legs import Leg, links, spokes, tyres
from sim2real.robot.drafting.names import FOOT, listing
from sim2real.robot.rotations import pose
from sim2real.robot.state import Array, level

_CENTRED = 0.003  # m between a foot's frame and its sphere
_RADIUS = 0.1  # of the last segment's length, where nothing gives a foot's radius
_TYRE = 0.38  # the same for a wheel


@dataclass(frozen=True)
class Feet:
    links: tuple[str, ...] = ()
    radius: float = 0.0
    guessed: bool = False  # whether the description has no shape for one


def place_feet(
    description: Description, legs: list[Leg], notes: list[str]
) -> tuple[Description, Feet]:
    """The description with a solid foot on each leg."""
    feet, radii, made, guessed = [], [], [], False
    for leg in legs:
        body = description.bodies[leg.end]
        if leg.has_ankle and body.shapes and not leg.wheel:
            # A flat foot on an ankle keeps its shapes. Its radius is the ankle's height.
            down = -description.poses({})[leg.end][2, :3]
            foot, radius = body.name, max(0.0, *(shape.reach(down) for shape in body.shapes))
            shapes = tuple(replace(shape, link=foot) for shape in body.shapes)
        else:
            tread, others = _tyre(body) if leg.wheel else _ball(description, leg.end)
            foot, radius, centre = tread.link, tread.size[0], tread.pose[:3, 3]
            offset = np.linalg.norm(description.frames[foot].pose[:3, 3] - centre)
            is_shin = foot == body.name and not leg.wheel
            if (
                is_shin
                or offset > (1e-9 if leg.wheel else _CENTRED)
                or any(s.link == foot for s in others)
            ):
                while foot in description.frames:
                    foot += "_tyre" if leg.wheel else "_tip"
                frames = {**description.frames, foot: Frame(leg.end, pose(centre, level()))}
                description = replace(description, frames=frames)
            if not (body.shapes if leg.wheel else any(shape is tread for shape in body.shapes)):
                made.append(foot)
            guessed |= not body.shapes
            shapes = (*others, replace(tread, link=foot))
        description = description.with_body(leg.end, replace(body, shapes=shapes))
        feet.append(foot)
        radii.append(radius)
    if made:
        kind = "cylinder marks the tyre" if legs[0].wheel else "sphere marks the foot"
        notes.append(f"No {kind}, so one was added: {listing(made)}.")
    if np.ptp(radii) > 0.1 * max(radii):
        notes.append(f"The feet's radii differ by {np.ptp(radii):.2g} m, and a profile has one.")
    return description, Feet(tuple(feet), float(np.mean(radii)), guessed)


def _tyre(body: Body) -> tuple[Shape, list[Shape]]:
    """One shape on a wheel's axle, in place of all others: only it may touch the ground."""
    assert body.joint
    axis, radius = body.joint.axis, _TYRE * _distance(body.joint.pose)
    low, high = axis @ body.inertia.centre + np.array([-0.25, 0.25]) * radius
    if shapes := tyres(body.shapes, axis) or list(body.shapes):
        radius = float(np.median(np.max([spokes(shape, axis) for shape in shapes], axis=0)))
        low, high = -max(s.reach(-axis) for s in shapes), max(s.reach(axis) for s in shapes)
    place = np.eye(4)
    place[:3, 0], place[:3, 2] = np.linalg.svd(axis[None])[2][1], axis
    place[:3, 1], place[:3, 3] = np.cross(axis, place[:3, 0]), axis * round((low + high) / 2, 4)
    size = round(radius, 4), round(float(high - low), 4)
    if shapes and all(shape.kind == "sphere" for shape in shapes):
        return Shape("sphere", size[:1], place, body.name), []
    return Shape("cylinder", size, place, body.name), []


def let_roll(description: Description, wheels: dict[int, str]) -> Description:
    """With no stops on the wheels."""
    for index in wheels:
        body = description.bodies[index]
        assert body.joint
        joint = replace(body.joint, lower=-math.inf, upper=math.inf, kind="continuous")
        description = description.with_body(index, replace(body, joint=joint))
    return description


def _ball(description: Description, index: int) -> tuple[Shape, list[Shape]]:
    """A sphere at the end of a leg's last body, and the shapes that stay beside it."""
    body = description.bodies[index]
    places = {name: description.frames[name].pose for name in links(description, index)}
    named = [name for name in places if FOOT.search(name) and _distance(places[name]) > _CENTRED]
    link = max(named, key=lambda name: _distance(places[name]), default=body.name)
    tip = places[link][:3, 3] if named else _far_end(description, body)
    length = float(np.linalg.norm(tip))
    along = tip / length
    spheres = [s for s in body.shapes if s.kind == "sphere" and s.reach(along) > 0.9 * length]
    if spheres:
        ball = max(spheres, key=lambda shape: shape.reach(along))
        return ball, [shape for shape in body.shapes if shape is not ball]
    own = description.shapes(link) if named else []
    radius = max((shape.reach(along) - length for shape in own), default=0.0)
    if radius < _CENTRED:
        radius = _RADIUS * length
        tip = tip - along * radius if own or not named else tip
    others = [shape for shape in body.shapes if not (named and shape.link == link)]
    return Shape("sphere", (round(radius, 4),), pose(tip.round(5), level()), link), others


def _far_end(description: Description, body: Body) -> Array:
    """Of its shapes; or else twice as far as its centre of mass; or as long as the link before."""
    ends = [
        shape.pose[:3, 3] + side * shape.pose[:3, shape.extents.argmax()] * shape.extents.max() / 2
        for shape in body.shapes
        if shape.kind != "sphere"
        for side in (-1, 1)
    ]
    ends += [shape.pose[:3, 3] for shape in body.shapes if shape.kind == "sphere"]
    mount = description.chain(body.name)[-1].pose
    farthest = max(ends, key=np.linalg.norm, default=np.zeros(3))
    for end in (farthest, 2 * body.inertia.centre, mount[:3, 3] @ mount[:3, :3]):
        if np.linalg.norm(end) > max(_CENTRED, 0.3 * _distance(mount)):
            return end
    raise Refusal(
        f"Nothing tells where the leg '{body.name}' ends. Fix a link with 'foot' in its name there."
    )


def _distance(pose: Array) -> float:
    return float(np.linalg.norm(pose[:3, 3]))
