"""Hazards that show over time: frozen sensors, tilt, joints that do not follow, and heat."""

import math
from collections.abc import Sequence

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Tracking
from sim2real.robot.state import GRAVITY, Array, Imu, JointCommand
from sim2real.safety.hazards import Hazard, outlasts

STILL = 1e-3  # rad/s: a noise-free sensor at rest may repeat itself
LEVELLING = 2.0  # s over which the accelerometer corrects the gyro, and a gait's shaking cancels


class FrozenWatch:
    """A sensor that claims motion, yet repeats itself to the last bit, has stopped measuring."""

    def __init__(self, channels: Sequence[str], window: float, moving: float = math.inf):
        """Above the rate `moving`, one channel can be frozen while the others are live."""
        self._channels, self._window, self._moving = channels, window, moving
        self._sample = [(math.nan, math.nan)] * len(channels)
        self._since = [math.inf] * len(channels)

    def update(self, rates: Array, others: Array, now: float) -> Hazard | None:
        sample = list(zip(rates.tolist(), others.tolist(), strict=True))
        pairs = zip(sample, self._sample, self._since, strict=True)
        self._sample, self._since = sample, [t if new == old else now for new, old, t in pairs]
        if outlasts(now - min(self._since), self._window):
            floor = STILL if outlasts(now - max(self._since), self._window) else self._moving
            for name, (rate, _), since in zip(self._channels, sample, self._since, strict=True):
                if abs(rate) > floor and outlasts(now - since, self._window):
                    return Hazard("frozen_state", f"{name} repeats one sample")
        return None


class TiltWatch:
    """By the IMU's own orientation, or else by a complementary filter. Never by the estimator."""

    def __init__(self, profile: Profile):
        self._keys = profile.keys.hazards
        self._base_z = rotations.matrix(profile.imu_orientation)[2]
        self._up: Array = np.zeros(3)  # m/s², like `_base_z` in the IMU's frame

    def update(self, imu: Imu, seconds: float) -> Hazard | None:
        """Take a believable sample, `seconds` after the last."""
        if imu.orientation is not None:
            up = GRAVITY * rotations.matrix(imu.orientation)[2]
        elif outlasts(seconds, self._keys.state_timeout):
            up = imu.linear_acceleration
        else:
            turn = rotations.from_rotation_vector(imu.angular_velocity * seconds)
            up = self._up.dot(rotations.matrix(turn))
            up = up + (imu.linear_acceleration - up) * (seconds / (LEVELLING + seconds))
        self._up = up
        length = math.hypot(*up.tolist())
        if length < GRAVITY / 2:
            return Hazard("tilt", "the IMU gives no orientation, and does not feel gravity")
        cosine = float(up.dot(self._base_z)) / length
        if cosine < math.cos(math.radians(self._keys.tilt_degrees)):
            return Hazard("tilt", f"the base leans {math.degrees(math.acos(max(cosine, -1))):.0f}°")
        return None


class _Track:
    """One joint. Plain floats take a third of numpy's time at this size."""

    def __init__(self, keys: Tracking, position: float):
        self._keys = keys
        self._far_since = math.inf
        self._restart(position, position)

    def fails(self, position: float, target: float, now: float) -> bool:
        far = abs(target - position) > self._keys.error
        self._far_since = min(self._far_since, now) if far else math.inf
        deaf = self._deaf(position, target, now)
        return deaf or outlasts(now - self._far_since, self._keys.window)

    def _restart(self, position: float, target: float) -> None:
        self._anchor, self._low, self._high = position, target, target
        self._deaf_since = math.inf

    def _deaf(self, position: float, target: float, now: float) -> bool:
        keys = self._keys
        if abs(position - self._anchor) > keys.motion:
            self._restart(position, target)
        self._low, self._high = min(self._low, target), max(self._high, target)
        if self._high - self._low > keys.travel:
            self._deaf_since = min(self._deaf_since, now)
        waited = now - self._deaf_since
        if self._deaf_since < math.inf and not outlasts(waited, keys.window / 2):
            self._low = self._high = target
        if not outlasts(waited, keys.window):
            return False
        # A leg that braces against a shove also holds still, but its target then settles nearby.
        if self._high - self._low > keys.travel / 2 or abs(target - position) > keys.travel:
            return True
        self._restart(position, target)
        return False


class TrackingWatch:
    """Error alone proves little, since a soft, loaded leg trails its target by up to a radian."""

    def __init__(self, profile: Profile, positions: Array):
        self._joints = profile.joints
        self._tracks = [_Track(profile.keys.hazards.tracking, q) for q in positions.tolist()]

    def update(self, command: JointCommand, positions: Array, now: float) -> Hazard | None:
        hazard = None
        targets = np.where(command.kp, command.position, positions).tolist()
        rows = zip(self._joints, self._tracks, positions.tolist(), targets, strict=True)
        for name, track, q, target in rows:
            if track.fails(q, target, now):
                cause = f"{name} is at {q:.2f} rad, its target {target:.2f}"
                hazard = Hazard("not_following", cause)
        return hazard


class HeatWatch:
    """Measured temperatures where there are any, and a first-order I²t model for the rest."""

    def __init__(self, profile: Profile):
        self._joints = profile.joints
        self._keys = keys = profile.keys.hazards.heat
        # Held for ever, the continuous torque brings a motor just to the stop temperature.
        continuous = keys.continuous_torque * profile.motors.torque
        self._rise = (keys.stop - keys.ambient) / continuous**2
        self.temperatures = np.full(len(self._joints), keys.ambient)

    def update(self, measured: Array | None, torque: Array, seconds: float) -> Hazard | None:
        keys = self._keys
        steady = keys.ambient + self._rise * torque * torque
        model = steady + (self.temperatures - steady) * math.exp(-seconds / keys.time_constant)
        if measured is not None and measured.shape == model.shape:
            self.temperatures = np.where(np.isfinite(measured), measured, model)
        else:
            self.temperatures = model
        j = int(self.temperatures.argmax())
        hottest = float(self.temperatures[j])
        grades = ("motor_overheated", keys.stop), ("motor_hot", keys.sit), ("motor_warm", keys.warn)
        for name, threshold in grades:
            if hottest >= threshold:
                how = "by the thermal model" if hottest == model[j] else "measured"
                return Hazard(name, f"{self._joints[j]} is at {hottest:.0f} °C, {how}")
        return None
