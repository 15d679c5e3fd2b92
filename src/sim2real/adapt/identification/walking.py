"""A walking robot: find the parameters with which its equations of motion balance.

A leg's three torques, less what the leg itself takes, give the force on its foot. The forces on
all feet must account for the IMU's motion, and the force on a lifted foot must be zero. Neither
needs a model of contact, a force sensor or the base's position.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy import ndimage, sparse

from sim2real.adapt.identification.leg_dynamics import (
    Leg,
    Motion,
    about_origin,
    cross,
    leg_dynamics,
)
from sim2real.adapt.identification.regression import Linear, Regression
from sim2real.adapt.identification.trace import LONGEST_DELAY, TIMESTEP, Rows, Trace
from sim2real.adapt.identification.unknowns import FITTED, Unknown, Unknowns
from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array, Mask

QUANTITIES = FITTED
SMOOTHING = 0.012  # s, the σ of the Gaussian that each equation is averaged with
REACH = 2.5  # σ, at which it is cut off
STEPS = 7
UPRIGHT = np.cos(np.radians(35))
LIFTED = 0.005  # m above the lowest foot
UNLOADED = 0.12  # share of the robot's weight
STILL = 0.25  # rad/s, under which a joint may be stuck, and its friction is unknown
FINEST = 0.01  # N·m or N
# The equations are slightly wrong at each impact and reversal, and a longer walk repeats that.
# These two were set on simulated robots of the tuning stream, for intervals that hold.
WORTH = 100.0  # independent samples that one equation can count as
TIMING = 0.0004  # s, the least margin of the delay
ROUGH_DELAYS = (0.008, 0.022, 0.04)  # s, with which an order of the joints is tried
ROUGH_STRENGTHS = 0.4, 1.5

Values = dict[str, Array]


def has_plain_legs(profile: Profile) -> bool:
    """Whether each joint is in one leg of three, whose torques then give the force on its foot."""
    chains = [profile.description.chain(foot) for foot in profile.feet]
    names = sorted(joint.name for chain in chains for joint in chain)
    turning = not (profile.wheels | profile.slides).any()
    return turning and all(len(chain) == 3 for chain in chains) and names == sorted(profile.joints)


def upright(trace: Trace) -> Mask:
    """Where only the feet can be touching anything, and no joint is on its stop."""
    profile, q = trace.profile, trace.positions
    margin = profile.keys.limits.stop_margin / 2
    free = ((q > profile.motors.lower + margin) & (q < profile.motors.upper - margin)).all(axis=1)
    depths = [-np.sum(leg.sole * trace.up.T, axis=0) for leg in _resting_legs(trace)]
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


def fit_walking(
    trace: Trace, noisier: Trace, usable: Mask, unknowns: Unknowns, delay: float | None
) -> tuple[Array, Array]:
    """The estimate, and half of each interval. `delay` is a first guess, if there is one."""
    count = len(unknowns.flat("step"))
    unknowns = Unknowns(unknowns.entries | _nuisances(trace.profile))
    balance, again = _Balance(trace, usable, unknowns), _Balance(noisier, usable, unknowns)
    estimate = unknowns.flat("centre")
    values = unknowns.split(estimate)
    values["delay"][...] = balance.likeliest_delay() if delay is None else delay
    for step in range(STEPS):
        values = unknowns.split(estimate)
        equations, valid = balance.linearize(values, fresh=step in (0, 2, STEPS - 2))
        others = again.linearize(values, like=balance)[0] if step else None
        regression = Regression(unknowns, estimate, equations, valid, FINEST, others, WORTH)
        estimate = regression.step()
    margins = regression.margins()
    unknowns.split(margins)["delay"][...] = np.hypot(unknowns.split(margins)["delay"], TIMING)
    return estimate[:count], margins[:count]


def _nuisances(profile: Profile) -> dict[str, Unknown]:
    """What has to be fitted too, although a twin has no place for it."""
    moments = np.diag(profile.description.bodies[0].inertia.tensor)
    return {
        "load_inertia": Unknown(0 * moments, moments / 2, -moments, 50 * moments, moments / 100),
        "accelerometer_lag": Unknown(*map(np.array, (0.0, 0.005, -0.03, 0.03, 1e-4))),
    }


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


class _Balance:
    """The equations: six for the base, then one for each joint, which holds while it swings."""

    def __init__(self, trace: Trace, usable: Mask, unknowns: Unknowns):
        assert trace.gyro is not None and trace.accelerometer is not None
        self._trace, self._unknowns, period = trace, unknowns, trace.period
        self._up = np.ascontiguousarray(trace.up.T)
        q = np.ascontiguousarray(trace.positions.T)
        # Five points: the plain second difference would average more than the torques are.
        ddq = ndimage.convolve1d(q, np.array([-1, 16, -30, 16, -1]) / (12 * period**2))
        self._joints = np.array([q, np.gradient(q, period, axis=1), ddq])
        # A simulator's losses oppose the speed at the end of its step.
        self._speeds = self._joints[1] + ddq * TIMESTEP / 2
        speeds = trace.smooth(self._speeds.T).T
        self._sliding = np.tanh(speeds / (STILL / 2))
        self._gyro = self._later(trace.gyro, TIMESTEP / 2)
        # A robot that ends as high as it began has felt exactly g, whatever the sensor's bias.
        bias = np.mean(np.sum(trace.accelerometer * trace.up, axis=1)[trace.settled]) - GRAVITY
        self._accelerometer = trace.accelerometer - bias * trace.up

        sigma = max(SMOOTHING / period, 0.8)
        reach = int(REACH * sigma)
        clear = ndimage.minimum_filter1d(usable, 2 * reach + 5, mode="constant")
        moving = ndimage.uniform_filter1d(np.abs(speeds).mean(axis=0), 2 * reach + 1) > STILL
        centres = np.flatnonzero(clear & moving & (np.arange(len(clear)) % round(1.5 * sigma) == 0))
        if len(centres) * 1.5 * sigma * period < 0.5:
            raise Refusal(
                "The robot moves upright for less than 0.5 s. Record it walking for longer."
            )
        offsets = np.arange(-reach, reach + 1)
        weights = np.exp(-0.5 * (offsets / sigma) ** 2) - np.exp(-0.5 * ((reach + 1) / sigma) ** 2)
        self._spans = centres[:, None] + offsets
        self._kernel = sparse.csr_array(
            (
                np.tile(weights / weights.sum(), len(centres)),
                self._spans.ravel(),
                len(offsets) * np.arange(len(centres) + 1),
            ),
            shape=(len(centres), len(trace)),
        )
        self._offset_columns = np.zeros((len(centres), 6 + len(q), len(q)))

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
                terms = np.array([needed, *self._joints[1:, joint], self._sliding[joint]])
                terms, given = self._mean(terms)[high], torques[:, high, joint].T
                left = given - terms @ np.linalg.lstsq(terms, given, rcond=None)[0]
                misfit += np.log(np.median(np.abs(left), axis=0) + FINEST)
        return float(delays[np.argmin(misfit)])

    def linearize(
        self, values: Values, fresh: bool = False, like: "_Balance | None" = None
    ) -> tuple[Linear, Mask]:
        """`fresh` renews the costly columns. `like` lends all that is to be free of this noise."""
        trace, profile, unknowns = self._trace, self._trace.profile, self._unknowns
        if like:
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

        delay = float(values["delay"])
        torques = trace.torques(delay).T
        later = (trace.torques(delay + float(steps["delay"])).T - torques) / steps["delay"]
        terms = {
            "strength": torques,
            "armature": -self._joints[2],
            "damping": -self._speeds,
            "dry_friction": -self._sliding,
        }
        given = np.sum([values[name][:, None] * term for name, term in terms.items()], axis=0)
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

    def _base(self, lag: float) -> Motion:
        turning = np.gradient(self._gyro, self._trace.period, axis=1)
        imu = Motion(self._later(self._accelerometer, lag), self._gyro, turning)
        lever = -np.array(self._trace.profile.keys.imu.position)[:, None]
        return Motion(imu.at(lever), self._gyro, turning)

    def _body(self, base: Motion, values: Values) -> Array:
        own = self._trace.profile.description.bodies[0].inertia
        centre = (own.centre + values["com_shift"])[:, None]
        tensor = own.tensor + np.diag(values["load_inertia"])
        return about_origin(
            base.wrench(own.mass + float(values["payload"]), centre, tensor), centre
        )

    def _later(self, values: Array, seconds: float) -> Array:
        times = self._trace.times
        return np.array([np.interp(times + seconds, times, column) for column in values.T])

    def _mean(self, values: Array) -> Array:
        """(equations, k) from (k, n)."""
        return self._kernel @ values.T
