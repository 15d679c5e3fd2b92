"""A robot that walks on points: find the parameters with which its equations of motion balance.

A leg's three torques, less what the leg itself takes, give the force on its foot. The forces on
all feet must account for the IMU's motion, and the force on a lifted foot must be zero. Neither
needs a model of contact, a force sensor or the base's position.
"""

import functools
from collections.abc import Callable

import numpy as np

from sim2real.adapt.identification.leg_dynamics import (
    Leg,
    Motion,
    about_origin,
    cross,
    leg_dynamics,
)
from sim2real.adapt.identification.regression import Linear
from sim2real.adapt.identification.signals import FINEST, Signals, Values
from sim2real.adapt.identification.trace import LONGEST_DELAY, Rows, Trace
from sim2real.adapt.identification.unknowns import FITTED, Unknowns
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array, Mask

QUANTITIES = FITTED
SMOOTHING = 0.012  # s, the σ of the Gaussian that each equation is averaged with
UPRIGHT = np.cos(np.radians(35))
LIFTED = 0.005  # m above the lowest foot
UNLOADED = 0.12  # share of the robot's weight
ROUGH_DELAYS = (0.008, 0.022, 0.04)  # s, with which an order of the joints is tried
ROUGH_STRENGTHS = 0.4, 1.5


def has_plain_legs(profile: Profile) -> bool:
    """Whether each joint is in one leg of three, whose torques then give the force on its foot."""
    chains = [profile.description.chain(foot) for foot in profile.feet]
    names = sorted(joint.name for chain in chains for joint in chain)
    turning = not (profile.wheels | profile.slides).any()
    return turning and all(len(chain) == 3 for chain in chains) and names == sorted(profile.joints)


def foot_depths(trace: Trace) -> Array:
    """(feet, n) m below the base."""
    return np.array([-np.sum(leg.sole * trace.up.T, axis=0) for leg in _resting_legs(trace)])


def upright(trace: Trace, depths: Array) -> Mask:
    """Where only the feet can be touching anything, and no joint is on its stop."""
    profile, q = trace.profile, trace.positions
    margin = profile.keys.limits.stop_margin / 2
    free = ((q > profile.motors.lower + margin) & (q < profile.motors.upper - margin)).all(axis=1)
    high = np.max(depths, axis=0) > 1.2 * profile.keys.fall_height
    return trace.settled & free & high & (trace.up[:, 2] > UPRIGHT)


def carried_weight(trace: Trace) -> Array:
    """(n,) roughly, the share of the robot's own weight that is on its feet."""
    torques, profile = trace.torques(0.01).T, trace.profile
    forces = (
        np.einsum("jin,jn,in->n", _foot_forces(leg), torques[joints] - leg.torques, trace.up.T)
        for leg, joints in zip(_resting_legs(trace), profile.legs.joints, strict=True)
    )
    return sum(forces, np.zeros(len(trace))) / (profile.description.mass * GRAVITY)


def imbalance(trace: Trace, rows: Rows) -> Callable[[Rows], float]:
    """For an order of the joints: how far the feet's forces are from explaining the IMU."""
    assert trace.gyro is not None and trace.accelerometer is not None
    profile, body = trace.profile, trace.profile.description.bodies[0].inertia
    signals = (trace.accelerometer, 0), (trace.gyro, 0), (trace.gyro, 1)
    base = Motion(*(trace.smooth(*signal)[rows].T for signal in signals))
    own = about_origin(
        base.wrench(body.mass, body.centre[:, None], body.tensor), body.centre[:, None]
    )
    joints = np.array([trace.smooth(trace.positions, order)[rows].T for order in range(3)])
    torques = np.array([trace.smooth(trace.torques(delay))[rows].T for delay in ROUGH_DELAYS])
    scale = np.repeat([1, 1 / profile.keys.fall_height], 3)[:, None]
    load = np.broadcast_to(np.eye(6)[2:5, :, None], (len(torques), 3, 6, len(rows)))

    @functools.cache
    def wrenches(foot: str, *columns: int) -> tuple[Array, Array]:
        """(6, n) what the leg takes, and (delays, 3, 6, n) what each of its motors gives."""
        leg = leg_dynamics(profile, foot, base, trace.up[rows].T, joints[:, columns])
        shares = np.array([np.concatenate([f, cross(leg.sole, f)]) for f in _foot_forces(leg)])
        taken = leg.wrench + np.einsum("jin,jn->in", shares, leg.torques)
        return scale * taken, scale * shares * torques[:, columns, None]

    def misfit(order: Rows) -> float:
        """With the strengths, the payload and the delay that suit this order best."""
        legs = zip(profile.feet, order[profile.legs.joints], strict=True)
        taken, given = zip(*(wrenches(foot, *columns) for foot, columns in legs), strict=True)
        needed = (scale * own + sum(taken)).ravel()
        terms = np.concatenate([*given, load], axis=1).reshape(len(torques), -1, len(needed))
        normal = terms @ terms.swapaxes(1, 2) + FINEST * np.eye(terms.shape[1])
        factors = np.linalg.solve(normal, (terms @ needed)[..., None])
        factors[:, :-3] = factors[:, :-3].clip(*ROUGH_STRENGTHS)
        left = (needed - np.sum(factors * terms, axis=1)).reshape(len(torques), 6, -1)
        return float(np.quantile(np.sum(left**2, axis=1), 0.7, axis=1).min())

    return misfit


def _resting_legs(trace: Trace) -> list[Leg]:
    profile, up = trace.profile, trace.up.T
    base = Motion(GRAVITY * up, 0 * up, 0 * up)
    joints = trace.positions.T * np.array([1.0, 0, 0])[:, None, None]
    pairs = zip(profile.feet, profile.legs.joints, strict=True)
    return [leg_dynamics(profile, foot, base, up, joints[:, own]) for foot, own in pairs]


def _foot_forces(leg: Leg) -> Array:
    """(joints, 3, n): the ground's force on the foot for each N·m that a joint has left over."""
    a, b, c = leg.jacobian
    adjugate = np.array([cross(b, c), cross(c, a), cross(a, b)])
    volume = np.sum(a * adjugate[0], axis=0)
    return -adjugate * volume / (volume**2 + 1e-12)  # A straight leg has no inverse.


class Balance(Signals):
    """The equations: six for the base, then one for each joint, which holds while it swings."""

    def __init__(self, trace: Trace, usable: Mask, unknowns: Unknowns):
        super().__init__(trace, usable, unknowns, SMOOTHING)
        joints = len(trace.profile.joints)
        self._offset_columns = np.zeros((len(self._spans), 6 + joints, joints))

    def likeliest_delay(self) -> float:
        """The one at which the torques of the higher legs best follow from their own motion."""
        trace, profile, base = self._trace, self._trace.profile, self._base(0.0)
        pairs = list(zip(profile.feet, profile.legs.joints, strict=True))
        legs = [leg_dynamics(profile, f, base, self._up, self._joints[:, own]) for f, own in pairs]
        heights = self._mean(np.array([np.sum(leg.sole * self._up, axis=0) for leg in legs]))
        heights -= heights.min(axis=1, keepdims=True)
        delays = np.arange(0, LONGEST_DELAY, 0.008)
        torques = np.array([self._kernel @ trace.torques(delay) for delay in delays])
        misfit = np.zeros(len(delays))
        for leg, (_, own), height in zip(legs, pairs, heights.T, strict=True):
            high = height >= np.quantile(height, 0.8)
            for needed, joint in zip(leg.torques, own, strict=True):
                misfit += self._misfit(joint, needed, torques, high)
        return float(delays[np.argmin(misfit)])

    def linearize(
        self, values: Values, fresh: bool = False, like: Signals | None = None
    ) -> tuple[Linear, Mask]:
        trace, profile, unknowns = self._trace, self._trace.profile, self._unknowns
        if isinstance(like, Balance):
            self._kernel, self._spans, self._sliding = like._kernel, like._spans, like._sliding
            self._offset_columns = like._offset_columns
        steps = {name: entry.step for name, entry in unknowns.entries.items()}
        samples, channels, _ = self._offset_columns.shape
        residuals = np.zeros((samples, channels))
        jacobian = np.zeros((samples, channels, len(unknowns.flat("step"))))
        columns, valid = unknowns.split(jacobian), np.ones(residuals.shape, bool)

        base = self._base(float(values["accelerometer_lag"]))
        body = self._body(base, values)
        residuals[:, :6] = self._mean(body)
        for name in ("payload", "com_shift", "load_inertia"):
            for index in np.ndindex(values[name].shape):
                nudged = values[name].copy()
                nudged[index] += steps[name][index]
                change = self._mean(self._body(base, values | {name: nudged}) - body)
                columns[name][(slice(None), slice(6), *index)] = change / steps[name][index]
        jerk = np.gradient(base.acceleration, trace.period, axis=1)
        columns["accelerometer_lag"][:, :3] = self._mean(jerk) * (
            profile.description.mass + values["payload"]
        )

        terms, given, later = self._motors(values)
        heights, loads = [], []
        for foot, own in zip(profile.feet, profile.legs.joints, strict=True):
            rows, offsets = np.r_[:6, 6 + own], values["encoder_offset"][own]
            leg, shares, unbalanced = self._leg(foot, own, base, offsets, given[own])
            residuals[:, rows] += unbalanced
            for k, joint in enumerate(own):
                rows = np.r_[:6, 6 + joint]
                for name, term in terms.items():
                    columns[name][:, rows, joint] = self._mean(shares[k] * term[joint])
                change = values["strength"][joint] * later[joint]
                columns["delay"][:, rows] += self._mean(shares[k] * change)
                if fresh:
                    step = steps["encoder_offset"][joint]
                    nudged = self._leg(foot, own, base, offsets + step * np.eye(3)[k], given[own])[
                        2
                    ]
                    self._offset_columns[:, np.r_[:6, 6 + own], joint] = (
                        nudged - unbalanced
                    ) / step
            force = np.einsum("jin,jn->ni", shares[:, :3], given[own] - leg.torques)
            loads.append(np.linalg.norm(trace.smooth(force), axis=1))
            heights.append(np.sum(leg.sole * self._up, axis=0))
        columns["encoder_offset"][:] = self._offset_columns

        weight = profile.description.mass * GRAVITY
        lifted = np.array(heights) > np.min(heights, axis=0) + LIFTED
        swings = (lifted & (np.array(loads) < UNLOADED * weight))[:, self._spans].all(axis=2)
        for own, swinging in zip(profile.legs.joints, swings, strict=True):
            sliding = np.abs(self._sliding[own][:, self._spans]).mean(axis=2) > 0.8
            valid[:, 6 + own] = (swinging & sliding).T
        return Linear(residuals, jacobian), valid

    def _leg(
        self, foot: str, own: np.ndarray, base: Motion, offsets: Array, given: Array
    ) -> tuple[Leg, Array, Array]:
        """Also (3, 7, n) what a torque adds to the base's equations and its own, and the sums."""
        joints = self._joints[:, own]
        joints[0] -= offsets[:, None]
        leg = leg_dynamics(self._trace.profile, foot, base, self._up, joints)
        ones = np.ones((1, len(self._trace)))
        shares = np.array(
            [np.concatenate([-force, -cross(leg.sole, force), ones]) for force in _foot_forces(leg)]
        )
        spare = given - leg.torques
        wrench = leg.wrench + np.einsum("jin,jn->in", shares[:, :6], spare)
        return leg, shares, self._mean(np.concatenate([wrench, spare]))

    def _body(self, base: Motion, values: Values) -> Array:
        own = self._trace.profile.description.bodies[0].inertia
        centre = (own.centre + values["com_shift"])[:, None]
        tensor = own.tensor + np.diag(values["load_inertia"])
        return about_origin(
            base.wrench(own.mass + float(values["payload"]), centre, tensor), centre
        )
