"""Which feet carry weight: from joint torques, and from foot sensors that have earned trust."""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.robot.kinematics import FootMotion
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array, Reading

# Loads are shares of what one foot carries when the robot stands on all of them.
TOUCH, RELEASE = 0.45, 0.3
SURELY_FREE, SURELY_LOADED = 0.15, 0.8
LEARNING = 0.3  # s of evidence over which a sensor's offset, scale and record are averaged
TRUSTED_BELOW = 0.25  # share of clear cases in which a sensor may contradict the torques
MAX_TORQUE, MAX_RAW = 1e4, 1e7  # a larger value is as useless as NaN
BEARING = 0.35  # mean load of all feet below which something else carries the robot
LIFTED = 0.08  # share of the standing height by which a foot above the lowest is off the ground


@dataclass(slots=True)
class _Sensor:
    """A foot sensor of unknown offset and scale, which may also be dead, stuck or noisy."""

    span: float  # raw units for a load of 1
    offset: float = 0.0
    false_touch: float = 0.0
    missed_touch: float = 0.0

    def load(self, raw: float) -> float:
        return (raw - self.offset) / self.span

    @property
    def trusted(self) -> bool:
        return max(self.false_touch, self.missed_touch) < TRUSTED_BELOW

    def learn_free(self, raw: float, share: float) -> None:
        self.false_touch += share * ((self.load(raw) > RELEASE) - self.false_touch)
        self.offset += share * (raw - self.offset)

    def learn_loaded(self, raw: float, load: float, share: float) -> None:
        self.missed_touch += share * ((self.load(raw) < TOUCH) - self.missed_touch)
        self.span = max(self.span + share * ((raw - self.offset) / load - self.span), 1e-3)


class Contacts:
    """Without torques or sensors, the lowest feet are taken to be on the ground."""

    def __init__(self, profile: Profile):
        feet, self._joints = len(profile.feet), profile.legs.joints
        self._share = profile.description.mass * GRAVITY / feet
        height = abs(profile.base_height(profile.keys.poses.stand))
        self._lifted = LIFTED * height
        # A straight leg carries any load without torque, so the inverse is damped.
        self._damping = (0.02 * height) ** 2 + 1e-9
        self._stack = np.zeros((feet, 4, self._joints.shape[1]))  # J above τ
        self._transposed = self._stack.transpose(0, 2, 1)
        self._sensors = [_Sensor(self._share) for _ in range(feet)]
        self._bearing = math.nan
        self.loads = [0.0] * feet
        self.seconds = [0.0] * feet
        """How long each foot has been on the ground: zero for one that is not."""

    def update(self, reading: Reading, feet: FootMotion, up: Array, dt: float) -> None:
        """`up` is the world's z axis in the base frame."""
        unknown = [math.nan] * len(self.loads)
        efforts, forces = reading.joint_efforts, reading.foot_forces
        by_torque = unknown if efforts is None else self._from_torques(efforts, feet, up)
        raws = unknown if forces is None else forces.tolist()
        heights = feet.positions[:, 2].tolist()
        lowest, share = min(heights), min(1.0, dt / LEARNING)
        if math.isfinite(mean := sum(by_torque) / len(by_torque)):
            known = math.isfinite(self._bearing)
            self._bearing = self._bearing + share * (mean - self._bearing) if known else mean
            if self._bearing < BEARING:
                # Legs that kick in the air show large loads, but as often down as up.
                by_torque = [min(load, RELEASE) for load in by_torque]
        for foot, sensor in enumerate(self._sensors):
            load, raw = by_torque[foot], raws[foot]
            measured = math.isfinite(load)
            if not measured:
                load = float(heights[foot] < lowest + self._lifted)
            if abs(raw) < MAX_RAW:
                sensed = sensor.load(raw)
                if load < SURELY_FREE and not (measured and sensor.trusted and sensed > 1):
                    sensor.learn_free(raw, share)
                elif load < SURELY_FREE:
                    # Torques miss an impact's first moments: count it, but keep the offset.
                    sensor.false_touch += share * (1 - sensor.false_touch)
                elif measured and load > SURELY_LOADED:
                    sensor.learn_loaded(raw, load, share)
                if sensor.trusted:
                    load = sensed
            down = load > (RELEASE if self.seconds[foot] else TOUCH)
            self.loads[foot], self.seconds[foot] = load, self.seconds[foot] + dt if down else 0.0

    def _from_torques(self, efforts: Array, feet: FootMotion, up: Array) -> list[float]:
        """The upward force f that balances τ = −Jᵀ f, leaving out the leg's own mass."""
        if not math.hypot(*efforts.tolist()) < MAX_TORQUE:
            efforts = np.where(np.abs(efforts) < MAX_TORQUE, efforts, np.nan)
        self._stack[:, :3], self._stack[:, 3] = feet.linear, efforts[self._joints]
        (x, y, z), loads = (up / -self._share).tolist(), []
        # Cramer's rule on J Jᵀ f = J τ, at a third of the cost of `np.linalg.solve`.
        for (a, b, c, u), (_, d, e, v), (_, _, f, w) in (feet.linear @ self._transposed).tolist():
            a, d, f = a + self._damping, d + self._damping, f + self._damping
            xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
            yy, yz, zz = a * f - c * c, b * c - a * e, a * d - b * b
            upward = (
                x * (xx * u + xy * v + xz * w)
                + y * (xy * u + yy * v + yz * w)
                + z * (xz * u + yz * v + zz * w)
            )
            loads.append(upward / (a * xx + b * xy + c * xz))
        return loads
