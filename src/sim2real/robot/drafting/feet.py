"""Telling the legs from the rest, and giving each a foot that the engines and estimator know."""

from dataclasses import replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Body, Description, Frame, Shape
from sim2real.robot.drafting.names import FOOT, LEG, NO_LEG, listing
from sim2real.robot.rotations import pose
from sim2real.robot.state import Array, level

ANKLED = 5  # joints, from which on a leg ends in an ankle and a flat foot
_CENTRED = 0.003  # m between a foot's frame and its sphere
_RADIUS = 0.1  # of the last segment's length, where nothing gives a foot's radius


def find_legs(description: Description, source: str) -> list[int]:
    """The last body of each leg: chains of two or more joints with a leg's name, or four alike."""
    parents = {body.parent for body in description.bodies}
    limbs: dict[int, str] = {}
    for index, body in enumerate(description.bodies):
        chain = description.chain(body.name)
        names = " ".join([*(joint.name for joint in chain), *_links(description, index)])
        if index not in parents and len(chain) >= 2 and not NO_LEG.search(names):
            limbs[index] = names
    legs = [index for index, names in limbs.items() if LEG.search(names)]
    chains = {i: description.chain(description.bodies[i].name) for i in limbs}
    if not legs:
        lengths = list({chain[0].name: len(chain) for chain in chains.values()}.values())
        legs = [index for index in limbs if lengths.count(len(chains[index])) >= 4]
    if len(legs) < 2:
        raise Refusal(
            f"{source} does not look like a legged robot: it has {len(description.joints)} turning "
            f"joint(s) and {len(legs)} leg(s). A leg is a chain of two or more revolute joints "
            "without a wheel or a hand. If it has legs, put 'foot' in the name of each last link. "
            "For an arm, start from a copy of the shipped so101.yaml (docs/profiles.md)."
        )
    if len({chains[index][0].name for index in legs}) < len(legs):
        raise Refusal(
            f"In {source}, several feet hang on one joint, as with a spine or a linkage. Make "
            "that joint or the spare branch fixed, or write the profile by hand (docs/profiles.md)."
        )
    hips = np.ptp([chains[index][0].pose[:3, 3] for index in legs], axis=0)
    if hips[2] > 0.5 * hips[:2].max() or hips[1] == 0:
        raise Refusal(
            f"{source} has no hips side by side on one level. If it is a legged robot, add a root "
            "link with x forward, y left and z up, and fix the base to it."
        )
    return legs


def place_feet(
    description: Description, legs: list[int], notes: list[str]
) -> tuple[Description, list[str], float]:
    """The description with a solid foot on each leg, the feet's links, and their radius."""
    feet, radii, made = [], [], []
    for index in legs:
        body = description.bodies[index]
        if len(description.chain(body.name)) >= ANKLED and body.shapes:
            # A flat foot on an ankle keeps its shapes. Its radius is the ankle's height.
            down = -description.poses({})[index][2, :3]
            foot, radius = body.name, max(0.0, *(shape.reach(down) for shape in body.shapes))
            shapes = tuple(replace(shape, link=foot) for shape in body.shapes)
        else:
            ball, others = _ball(description, index)
            foot, radius, centre = ball.link, ball.size[0], ball.pose[:3, 3]
            offset = np.linalg.norm(description.frames[foot].pose[:3, 3] - centre)
            if foot == body.name or offset > _CENTRED or any(s.link == foot for s in others):
                while foot in description.frames:
                    foot += "_tip"
                frames = {**description.frames, foot: Frame(index, pose(centre, level()))}
                description = replace(description, frames=frames)
            if not any(shape is ball for shape in body.shapes):
                made.append(foot)
            shapes = (*others, replace(ball, link=foot))
        description = description.with_body(index, replace(body, shapes=shapes))
        feet.append(foot)
        radii.append(radius)
    if made:
        notes.append(f"No sphere marks the foot, so one was added: {listing(made)}.")
    return description, feet, float(np.mean(radii))


def _links(description: Description, index: int) -> list[str]:
    return [name for name, frame in description.frames.items() if frame.body == index]


def _ball(description: Description, index: int) -> tuple[Shape, list[Shape]]:
    """A sphere at the end of a leg's last body, and the shapes that stay beside it."""
    body = description.bodies[index]
    places = {name: description.frames[name].pose for name in _links(description, index)}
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
