"""Whether a log's joints are those that it calls them, by whether another order explains it.

An order gives, for each joint of the profile, the joint under whose name the log holds it.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from sim2real.adapt.identification import walking
from sim2real.adapt.identification.signals import STILL
from sim2real.adapt.identification.trace import LONGEST_DELAY, Rows, Trace
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Mask

ROWS = 200  # that each order is tried on
MOST_LEGS = 6  # of which every order is tried
OUTSIDE = 0.3  # rad beyond a limit, which no encoder's offset explains
LEVEL = np.cos(np.radians(10))
LOADED = 0.5  # rad by which a load can keep a joint from its target
SLIGHT = 0.05  # of a correlation
# The factor by which another order must lower the misfit. No right order was beaten by more than
# 1.4, 1.5 and 1.2, on real logs and the tuning stream's robots, with or without a faulty joint.
TARGETS, HANGING, WALKING = 1.7, 3.0, 1.6
ALIKE = 1.25  # Of orders whose misfits are this close, the simplest is meant.


def of_targets(trace: Trace) -> Rows:
    """The order of the targets alone, by which of them each joint follows."""
    stiff = trace.commands_over(trace.times, trace.period)
    known = trace.settled & (stiff[:, 1, ~trace.profile.wheels] > 0).all(axis=1)
    order = np.arange(len(trace.profile.joints))
    if known.sum() < ROWS / 3:
        return order
    # A wheel has no target, and so is taken to follow its own.
    targets = np.divide(stiff[:, 0], stiff[:, 1], out=trace.positions.copy(), where=stiff[:, 1] > 0)

    def changes(values: Array, rows: Rows) -> Array:
        own = values[rows] - values[rows - 1]
        return own / (np.linalg.norm(own, axis=0) + 1e-30)

    rows = np.flatnonzero(known)
    lags = np.arange(0, LONGEST_DELAY / trace.period - 1, max(0.01 / trace.period, 1)).astype(int)
    smooth = gaussian_filter1d(targets, 0.01 / trace.period, axis=0)
    moved = changes(trace.smooth(trace.positions), rows)
    apart = 1 - np.max([moved.T @ changes(smooth, rows - lag) for lag in lags], axis=0)
    distance = np.abs(trace.positions[rows].mean(axis=0)[:, None] - targets[rows].mean(axis=0))
    apart += np.maximum(distance - LOADED, 0) + SLIGHT * (order[:, None] != order)
    best = linear_sum_assignment(apart)[1]
    # Joint by joint, a leg in a trot follows the one diagonal to it nearly as well.
    legs = min(_legs(trace.profile), key=lambda each: apart[order, each].sum())
    together = np.zeros(apart.shape, bool)
    if (legs != order).any() and apart[order, legs].sum() <= ALIKE * apart[order, best].sum():
        best, own = legs, trace.profile.legs.joints
        together[own[:, :1], own] = True
    together[order, best] = True
    cycles = connected_components(together)[1]
    own, other = (np.bincount(cycles, apart[order, each]) for each in (order, best))
    gains = (own / other.clip(SLIGHT))[cycles]
    return np.where((gains > ALIKE) & (gains.max() > TARGETS), best, order)


def of_limits(trace: Trace) -> Rows:
    """The order that brings joints into their ranges, if several are far outside."""
    profile, middle = trace.profile, np.median(trace.positions[trace.settled], axis=0)
    lower, upper = profile.motors.lower[:, None], profile.motors.upper[:, None]
    outside = np.maximum(lower - middle, middle - upper) > OUTSIDE * profile.lever[:, None]
    order = _nearest_pose(trace, outside)
    mends = np.trace(outside) > 1 and not np.trace(outside[:, order])
    return order if mends else np.arange(len(order))


def of_forces(trace: Trace, fixed_base: bool, doubted: bool) -> Rows:
    """The order in which the torques best hold the links up, or account for the IMU.

    The trace's own stands unless another is far better, or it is `doubted` already.
    """
    profile = trace.profile
    given = np.arange(len(profile.joints))
    usable = trace.settled & (trace.up[:, 2] > (LEVEL if fixed_base else walking.UPRIGHT))
    if usable.sum() < ROWS / 3:
        return given
    rows = np.flatnonzero(usable)[:: -(-usable.sum() // ROWS)]
    misfit = _unheld(trace, rows) if fixed_base else walking.imbalance(trace, rows)
    orders = [start[legs] for start in (given, _nearest_pose(trace)) for legs in _legs(profile)]

    pairs = list(itertools.combinations(range(len(given)), 2))

    def best(start: Rows, others: list[Rows], gain: float) -> Rows:
        orders = [start, *others, *(_swapped(start, *pair) for pair in pairs)]
        misfits = np.array([misfit(order) for order in orders])
        if misfits[0] <= gain * misfits.min():
            return start
        return best(orders[int(np.argmax(misfits <= ALIKE * misfits.min()))], [], gain)

    return best(given, orders, ALIKE if doubted else HANGING if fixed_base else WALKING)


def reordered(trace: Trace, order: Rows) -> Trace:
    efforts = None if trace.efforts is None else trace.efforts[:, order]
    return replace(
        trace,
        positions=trace.positions[:, order],
        velocities=trace.velocities[:, order],
        efforts=efforts,
        commands=trace.commands[..., order],
    )


def _nearest_pose(trace: Trace, forbidden: Mask | bool = False) -> Rows:
    """The order nearest to the standing pose. Joints that stand alike keep their sequence."""
    profile, middle = trace.profile, np.median(trace.positions[trace.settled], axis=0)
    distances = (profile.keys.poses.stand[:, None] - middle) ** 2 * ~profile.wheels[:, None]
    order = linear_sum_assignment(distances + 1e6 * forbidden)[1]
    for place in profile.legs.joints.T if walking.has_plain_legs(profile) else ():
        order[np.sort(place)] = np.sort(order[place])
    return np.asarray(order)


def _legs(profile: Profile) -> Iterator[Rows]:
    """Each order of whole legs, those that move them least far first."""
    given, chains = np.arange(len(profile.joints)), map(profile.description.chain, profile.feet)
    yield given
    if len(profile.feet) <= MOST_LEGS and len(set(map(len, chains))) == 1:
        feet, legs = profile.legs.motion(profile.keys.poses.stand).positions, profile.legs.joints
        every = [list(each) for each in itertools.permutations(range(len(feet)))]
        for each in sorted(every, key=lambda each: np.abs(feet[each] - feet).sum())[1:]:
            order = given.copy()
            order[legs] = legs[each]
            if len(set(order)) == len(order):  # Legs may share a joint, as on a spine.
                yield order


def _swapped(order: Rows, first: int, second: int) -> Rows:
    swapped = order.copy()
    swapped[[first, second]] = order[[second, first]]
    return swapped


def _unheld(trace: Trace, rows: Rows) -> Callable[[Rows], float]:
    """For an order: the torque that neither the links' weight nor a joint's own losses explain."""

    def slow(values: Array) -> Array:
        return gaussian_filter1d(values, 0.15 / trace.period, axis=0)[rows]

    speeds = trace.smooth(trace.positions, 1)
    terms = speeds, trace.smooth(speeds, 1), np.tanh(speeds / STILL)
    losses = np.linalg.qr(np.stack([slow(term).T for term in terms], axis=-1))[0]
    positions, torques = slow(trace.positions), slow(trace.torques(0.01))

    def misfit(order: Rows) -> float:
        pair = np.stack([torques[:, order].T, trace.profile.outline.load(positions[:, order]).T], 2)
        own = losses[order]
        given, needed = np.moveaxis(pair - own @ (own.swapaxes(1, 2) @ pair), 2, 0)
        strength = np.sum(given * needed, axis=1) / (np.sum(given**2, axis=1) + 1e-30)
        return float(
            np.mean((strength.clip(*walking.ROUGH_STRENGTHS)[:, None] * given - needed) ** 2)
        )

    return misfit
