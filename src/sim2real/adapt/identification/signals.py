"""What all fits to a moving robot's equations of motion share: the signals, and the steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import ndimage, sparse

from sim2real.adapt.identification.leg_dynamics import Motion
from sim2real.adapt.identification.regression import Linear, Regression
from sim2real.adapt.identification.trace import TIMESTEP, Trace
from sim2real.adapt.identification.unknowns import Unknown, Unknowns
from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array, Mask

REACH = 2.5  # σ, at which it is cut off
STEPS = 7
STILL = 0.25  # rad/s, under which a joint may be stuck, and its friction is unknown
FINEST = 0.01  # N·m or N
# The equations are slightly wrong at each impact and reversal, and a longer walk repeats that.
# These two were set on simulated robots of the tuning stream, for intervals that hold.
WORTH = 100.0  # independent samples that one equation can count as
TIMING = 0.0004  # s, the least margin of the delay

Values = dict[str, Array]


class Signals(ABC):
    """Each equation is averaged with a Gaussian of σ = `smoothing`, at `most` so many moments."""

    finest = FINEST
    """N·m or N: no equation is taken to hold better."""
    noisy_columns = True
    """Whether the fit is to undo the bias of columns that share the sensors' noise."""

    def __init__(
        self, trace: Trace, usable: Mask, unknowns: Unknowns, smoothing: float, most: float = np.inf
    ):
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

        sigma = max(smoothing / period, 0.8)
        reach = int(REACH * sigma)
        clear = ndimage.minimum_filter1d(usable, 2 * reach + 5, mode="constant")
        moving = ndimage.uniform_filter1d(np.abs(speeds).mean(axis=0), 2 * reach + 1) > STILL
        centres = np.flatnonzero(clear & moving & (np.arange(len(clear)) % round(1.5 * sigma) == 0))
        if len(centres) * 1.5 * sigma * period < 0.5:
            raise Refusal(
                "The robot moves upright for less than 0.5 s. Record it walking for longer."
            )
        centres = centres[:: max(math.ceil(len(centres) / most), 1)]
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

    @abstractmethod
    def likeliest_delay(self) -> float: ...

    @abstractmethod
    def linearize(
        self, values: Values, fresh: bool = False, like: "Signals | None" = None
    ) -> tuple[Linear, Mask]:
        """`fresh` renews the costly columns. `like` lends all that is to be free of this noise."""

    def _motors(self, values: Values) -> tuple[Values, Array, Array]:
        """Each (joints, n): what each quantity multiplies, the sum, and how a delay changes it."""
        trace, step = self._trace, float(self._unknowns.entries["delay"].step)
        delay = float(values["delay"])
        torques = trace.torques(delay).T
        later = (trace.torques(delay + step).T - torques) / step
        terms = {
            "strength": torques,
            "armature": -self._joints[2],
            "damping": -self._speeds,
            "dry_friction": -self._sliding,
        }
        given = np.sum([values[name][:, None] * term for name, term in terms.items()], axis=0)
        return terms, given, later

    def _misfit(self, joint: int, needed: Array, torques: Array, rows: Mask) -> Array:
        """(delays,) how badly a free joint's motion explains its (delays, equations, joints)."""
        terms = np.array([needed, *self._joints[1:, joint], self._sliding[joint]])
        terms, given = self._mean(terms)[rows], torques[:, rows, joint].T
        left = given - terms @ np.linalg.lstsq(terms, given, rcond=None)[0]
        return np.log(np.median(np.abs(left), axis=0) + FINEST)

    def _base(self, lag: float) -> Motion:
        turning = np.gradient(self._gyro, self._trace.period, axis=1)
        imu = Motion(self._later(self._accelerometer, lag), self._gyro, turning)
        lever = -np.array(self._trace.profile.keys.imu.position)[:, None]
        return Motion(imu.at(lever), self._gyro, turning)

    def _later(self, values: Array, seconds: float) -> Array:
        times = self._trace.times
        return np.array([np.interp(times + seconds, times, column) for column in values.T])

    def _mean(self, values: Array) -> Array:
        """(equations, k) from (k, n)."""
        return self._kernel @ values.T


def fit_balance(
    equations_of: Callable[[Trace, Mask, Unknowns], Signals],
    trace: Trace,
    noisier: Callable[[], Trace],
    usable: Mask,
    unknowns: Unknowns,
    delay: float | None,
) -> tuple[Array, Array]:
    """The estimate, and half of each interval. `delay` is a first guess, if there is one."""
    count = len(unknowns.flat("step"))
    unknowns = Unknowns(unknowns.entries | _nuisances(trace.profile))
    balance = equations_of(trace, usable, unknowns)
    again = equations_of(noisier(), usable, unknowns) if balance.noisy_columns else None
    estimate = unknowns.flat("centre")
    values = unknowns.split(estimate)
    values["delay"][...] = balance.likeliest_delay() if delay is None else delay
    for step in range(STEPS):
        values = unknowns.split(estimate)
        equations, valid = balance.linearize(values, fresh=step in (0, 2, STEPS - 2))
        others = again.linearize(values, like=balance)[0] if step and again else None
        regression = Regression(unknowns, estimate, equations, valid, balance.finest, others, WORTH)
        estimate = regression.step()
    margins = regression.margins()
    unknowns.split(margins)["delay"][...] = np.hypot(unknowns.split(margins)["delay"], TIMING)
    return estimate[:count], margins[:count]


def _nuisances(profile: Profile) -> dict[str, Unknown]:
    """What has to be fitted too, although a twin has no place for it."""
    moments = np.diag(profile.description.bodies[profile.trunk].inertia.tensor)
    return {
        "load_inertia": Unknown(0 * moments, moments / 2, -moments, 50 * moments, moments / 100),
        "accelerometer_lag": Unknown(*map(np.array, (0.0, 0.005, -0.03, 0.03, 1e-4))),
    }
