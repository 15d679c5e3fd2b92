"""Sensors against each other, to name a wrong unit, frame, order or sign."""

import math

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading
from sim2real.safety.evidence import HUGE, Span, Tally, Windows
from sim2real.safety.imu_checks import ImuChecks

PROOF, TRUST = 4, 7  # windows
TRAVEL = 0.03  # rad between two windows: more than noise, a coarse encoder or a coarse speed gives
WRONG, RIGHT = 0.75, 0.5  # share of the larger travel by which the two differ
STUCK = 1e-9  # rad: a position that repeats to the last bit is for `FrozenWatch` to name
IN_DEGREES, TOO_LARGE, TOO_SMALL = 25, 3, 0.25  # travel by velocities over that by positions
OPPOSED = -0.7  # their correlation


class SensorWatch:
    """For the hazard `sensor_mismatch`. It goes by the stamps, and skips what is unusable.

    A finding clears only once the same sensors are seen to agree for 0.3 s or so: at rest for an
    accelerometer's unit and for which way is up, and in motion for a gyro or a joint's velocity.
    Lying still, gaps and silence clear nothing, so a mended robot is moved by hand or restarted.
    """

    def __init__(self, profile: Profile):
        self._joints = _JointCheck(profile)
        self._imu = ImuChecks() if profile.has_imu else None

    @property
    def cause(self) -> str | None:
        """The mistakes in words, or None."""
        return "; ".join(self.causes.values()) or None

    @property
    def causes(self) -> dict[str, str]:
        """The same, by the check that found each: `imu` or `joints`."""
        found = ("imu", self._imu and self._imu.cause), ("joints", self._joints.cause)
        return {check: cause for check, cause in found if cause}

    def observe(self, reading: Reading) -> None:
        self._joints.update(reading)
        if self._imu and reading.imu:
            self._imu.update(reading.stamp, reading.imu)


class _JointCheck:
    """Each joint's position moves as its velocity says."""

    def __init__(self, profile: Profile):
        self._profile, self._windows, joints = profile, Windows(), profile.joints
        self._odometers = {j: _Odometer() for j in np.flatnonzero(profile.wheels).tolist()}
        self._tally = Tally(len(joints), PROOF, TRUST)
        self._moments = np.zeros((3, len(joints)))
        self.cause: str | None = None

    def update(self, reading: Reading) -> None:
        q, dq = reading.joint_positions, reading.joint_velocities
        if not q.shape == dq.shape == self._profile.lever.shape:
            return
        row = np.concatenate((q, dq))
        for j, odometer in self._odometers.items():
            row[j] = odometer.update(float(q[j]))
        if span := self._windows.add(reading.stamp, row):
            self._judge(span)

    def _judge(self, span: Span) -> None:
        joints, lever = self._profile.joints, self._profile.lever
        count = len(joints)
        moved, swept = (span.after - span.before)[:count] / lever, span.swept[count:] / lever
        apart, travel = np.abs(moved - swept), np.maximum(np.abs(moved), np.abs(swept))
        telling = (travel > TRAVEL) & (np.abs(moved) > STUCK)
        wrong = telling & (apart > WRONG * travel)
        self._tally.vote(wrong, telling & (apart < RIGHT * travel))
        self._moments += wrong * np.array([moved * moved, moved * swept, swept * swept])
        upheld, self.cause = np.flatnonzero(self._tally.upheld), None
        if len(upheld):
            more = f" and {len(upheld) - 1} more" if len(upheld) > 1 else ""
            moved, both, swept = self._moments[:, upheld].sum(axis=1)
            why = _joint_mistake(moved, both, swept, self._profile.slides[upheld[0]])
            self.cause = f"the velocity of {joints[upheld[0]]}{more} {why}"


class _Odometer:
    """How far a wheel has rolled. Drivers wrap its angle at one turn, at several, or never."""

    def __init__(self) -> None:
        self._angle, self._rolled = math.nan, 0.0

    def update(self, angle: float) -> float:
        step, self._angle = angle - self._angle, angle
        if math.isfinite(step):  # It starts again before the windows would find it too large.
            self._rolled = math.fmod(self._rolled + math.remainder(step, math.tau), HUGE)
        return self._rolled


def _joint_mistake(moved: float, both: float, swept: float, slides: bool) -> str:
    """From the sums of products of the travel by positions, and that by velocities."""
    ratio = (swept / moved) ** 0.5
    unit, slip = ("m/s", "mm/s or cm/s") if slides else ("rad/s", "deg/s")
    if ratio > IN_DEGREES:
        return f"is in {slip}, not {unit}"
    if ratio > TOO_LARGE:
        return f"is {ratio:.0f} times too large for its position: it is not in {unit}"
    if ratio < TOO_SMALL:
        return f"stays near zero while its position moves: it is not measured, or not in {unit}"
    if both < OPPOSED * ratio * moved:
        return "has the opposite sign to its position"
    return "does not follow its position: check the joints' order"
