"""Gates to fly through, and poles to miss. Arrays may have a leading (robots,) axis."""

from typing import NamedTuple

import numpy as np

from sim2real.robot.state import Array

OPENING, FRAME, THICK = 0.4, 0.72, 0.02  # m: a gate's inner and outer side, and its depth
POLE, POLE_HEIGHT = 0.015, 1.55  # m: the radius of a pole and of a gate's stand, and a height
NOWHERE = 1000.0  # m, where a pole stands that there is not
AROUND = np.array([0, 1, -2, -1])  # the gates that a policy sees, from the next
POLES_SEEN = 3


class Track(NamedTuple):
    gates: Array  # (gates, 4) x, y, z of the centre, and the yaw along which it is passed
    poles: Array  # (poles, 2)
    start: Array  # (3,) x, y and yaw


class Ahead(NamedTuple):
    """What a policy that races is given."""

    gates: Array  # (4, 5): the next, the one after, and the two before; 0 last where there is none
    poles: Array  # (3, 2), the nearest first
    fence: Array  # (2, 3)


def ahead_of(gates: Array, poles: Array, passed: np.ndarray, place: Array, fence: Array) -> Ahead:
    """For a robot at (3,) `place` that has passed so many of the gates."""
    numbers, count = passed[..., None, None] + AROUND[:, None], gates.shape[-2]
    # About the start and the finish, the gates at the other end are in the way too.
    own = np.take_along_axis(gates, numbers % count, axis=-2)
    known = numbers < count  # A short track repeats its gates, since training never lacks those.
    poles = np.concatenate([poles, np.full((*poles.shape[:-2], POLES_SEEN, 2), NOWHERE)], axis=-2)
    order = np.square(poles - place[..., None, :2]).sum(axis=-1).argsort()[..., :POLES_SEEN, None]
    return Ahead(np.concatenate([own, known], -1), np.take_along_axis(poles, order, -2), fence)


def from_gate(gates: Array, places: Array) -> Array:
    """(..., 3) m beyond each (..., 4) gate, to its left and above it."""
    x, y, z = np.moveaxis(places - gates[..., :3], -1, 0)
    cos, sin = np.cos(gates[..., 3]), np.sin(gates[..., 3])
    return np.stack([x * cos + y * sin, y * cos - x * sin, z], axis=-1)


def passes(gates: Array, before: Array, after: Array, slack: float = 0.0) -> np.ndarray:
    """Whether that step leads through the opening or within `slack` of it, the right way."""
    before, after = from_gate(gates, before), from_gate(gates, after)
    share = before[..., :1] / np.minimum(before[..., :1] - after[..., :1], -1e-9)
    within = np.abs(before + share * (after - before))[..., 1:].max(axis=-1) < OPENING / 2 + slack
    return np.asarray((before[..., 0] < 0) & (after[..., 0] >= 0) & within)


def to_nearest(gates: Array, poles: Array, place: Array) -> Array:
    """(..., 3) m to the nearest point of a frame's middle plane, or a stand's or a pole's axis."""
    through, aside, above = np.moveaxis(from_gate(gates, place[..., None, :]), -1, 0)
    wide, high = np.abs(aside), np.abs(above)
    wider, ends = wide > high, FRAME / 2
    left = np.copysign(np.minimum(np.maximum(wide, OPENING / 2 * wider), ends), aside) - aside
    up = np.copysign(np.minimum(np.maximum(high, OPENING / 2 * ~wider), ends), above) - above
    down = np.minimum(-above - ends, 0)
    stand = aside**2 + down**2 < left**2 + up**2
    flat = (1j * np.where(stand, -aside, left) - through) * np.exp(1j * gates[..., 3])
    posts = (poles - place[..., None, :2]) @ (1, 1j)
    flat, over = np.concatenate([flat, posts], -1), np.minimum(POLE_HEIGHT - place[..., 2:], 0)
    up = np.concatenate([np.where(stand, down, up), over + 0 * posts.real], -1)
    first = (flat.real**2 + flat.imag**2 + up**2).argmin(axis=-1)[..., None]
    flat, up = (np.take_along_axis(each, first, -1) for each in (flat, up))
    return np.concatenate([flat.real, flat.imag, up], -1)


def clearance(gates: Array, poles: Array, place: Array) -> Array:
    """m to the nearest frame, stand or pole."""
    return np.asarray(np.linalg.norm(to_nearest(gates, poles, place), axis=-1) - POLE)
