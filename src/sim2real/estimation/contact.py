"""Which feet carry weight: from joint torques, and from foot sensors that have earned trust."""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.robot.floats import Floats
from sim2real.robot.kinematics import FootMotion
from sim2real.robot.profile import Profile
from sim2real.robot.soles import Soles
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
    trusted: bool = True

    def overrule(self, raw: float, load: float, measured: bool, share: float) -> float:
        """Learn from a load that is clear, and return the one to believe."""
        sensed = (raw - self.offset) / self.span
        if load < SURELY_FREE:
            self.false_touch += share * ((sensed > RELEASE) - self.false_touch)
            # Torques miss an impact's first moments: count it, but keep the offset.
            if not (measured and self.trusted and sensed > 1.0):
                self.offset += share * (raw - self.offset)
        elif measured and load > SURELY_LOADED:
            self.missed_touch += share * ((sensed < TOUCH) - self.missed_touch)
            self.span = max(self.span + share * ((raw - self.offset) / load - self.span), 1e-3)
        self.trusted = self.false_touch < TRUSTED_BELOW and self.missed_touch < TRUSTED_BELOW
        return sensed if self.trusted else load


class Contacts:
    """Without torques or sensors, the lowest feet are taken to be on the ground."""

    def __init__(self, profile: Profile):
        feet, self._joints = len(profile.feet), profile.legs.joints
        self._wheels = profile.wheels[self._joints] if profile.wheels.any() else None
        # A wheel that is mounted on the base has no leg whose torques could show its load.
        self._legged = bool(
            profile.legs.motion(profile.keys.poses.stand).linear[:, 2].round(3).any()
        )
        # A wheel is heavy, and its weight goes to the ground through no joint.
        wheels = np.array(profile.joints)[profile.wheels]
        bodies = profile.description.bodies
        sprung = [b.inertia.mass for b in bodies if not (b.joint and b.joint.name in wheels)]
        self._share = sum(sprung) * GRAVITY / feet
        height = abs(profile.base_height(profile.keys.poses.stand))
        self._lifted = LIFTED * height
        # A straight leg carries any load without torque, so the inverse is damped.
        self._damping = (0.02 * height) ** 2 + 1e-9
        self._sensors = [_Sensor(self._share) for _ in range(feet)]
        self._bearing = math.nan
        self._soles = Soles(profile) if profile.has_soles else None
        self.loads = [0.0] * feet
        self.seconds = [0.0] * feet
        """How long each foot has been on the ground: zero for one that is not."""

    def update(self, reading: Reading, feet: FootMotion, up: Floats, dt: float) -> None:
        """`up` is the world's z axis in the base frame."""
        unknown = [math.nan] * len(self.loads)
        efforts, forces = reading.joint_efforts, reading.foot_forces
        by_torque = unknown
        if efforts is not None and self._legged:
            by_torque = self._from_torques(efforts, feet, up)
        raws = unknown if forces is None else forces.tolist()
        share, loads, seconds = min(1.0, dt / LEARNING), self.loads, self.seconds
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
                heights = feet.positions[:, 2].tolist()
                load = float(heights[foot] < min(heights) + self._lifted)
            if -MAX_RAW < raw < MAX_RAW:
                load = sensor.overrule(raw, load, measured, share)
            down = load > (RELEASE if seconds[foot] else TOUCH)
            loads[foot], seconds[foot] = load, seconds[foot] + dt if down else 0.0

    def _from_torques(self, efforts: Array, feet: FootMotion, up: Floats) -> list[float]:
        """The upward force f that balances τ = −Jᵀ f, leaving out the leg's own mass."""
        if not math.hypot(*efforts.tolist()) < MAX_TORQUE:
            efforts = np.where(np.abs(efforts) < MAX_TORQUE, efforts, np.nan)
        legs = efforts.take(self._joints)
        if self._soles:
            forces = self._soles.wrenches(feet, legs)[:, :3]
            return [float(upward) / self._share for upward in forces @ up]
        if self._wheels is not None:
            legs = feet.without_wheels(legs, self._wheels)
        (x, y, z), loads = up, []
        # Cramer's rule on J Jᵀ f = J τ, at a fraction of the cost of `np.linalg.solve`.
        for torques, columns in zip(
            legs.tolist(), feet.linear.swapaxes(1, 2).tolist(), strict=False
        ):
            a = d = f = self._damping
            b = c = e = u = v = w = 0.0
            for k, (p, q, r) in enumerate(columns):
                torque = torques[k]
                a, b, c = a + p * p, b + p * q, c + p * r
                d, e, f = d + q * q, e + q * r, f + r * r
                u, v, w = u + p * torque, v + q * torque, w + r * torque
            xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
            yy, yz, zz = a * f - c * c, b * c - a * e, a * d - b * b
            upward = (
                x * (xx * u + xy * v + xz * w)
                + y * (xy * u + yy * v + yz * w)
                + z * (xz * u + yz * v + zz * w)
            )
            loads.append(-upward / (self._share * (a * xx + b * xy + c * xz)))
        return loads
