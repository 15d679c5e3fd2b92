"""Hazards that show over time: frozen sensors, tilt, joints that do not follow, and heat."""

import math
from collections.abc import Sequence

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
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


class TrackingWatch:
    """Error alone proves little, since a soft, loaded leg trails its target by up to a radian."""

    def __init__(self, profile: Profile, positions: Array):
        self._joints = profile.joints
        self._keys = profile.keys.hazards.tracking
        # For each joint: where it last moved to, the span of its targets since, and since when
        # it has failed to follow. Plain floats take a third of numpy's time at this size.
        self._tracks = [(q, q, q, math.inf) for q in positions.tolist()]

    def update(self, command: JointCommand, positions: Array, now: float) -> Hazard | None:
        keys, hazard = self._keys, None
        rows = zip(positions.tolist(), command.position.tolist(), command.kp.tolist(), strict=True)
        for j, (q, target, kp) in enumerate(rows):
            anchor, low, high, since = self._tracks[j]
            if not kp:
                anchor = low = high = target = q
            elif abs(q - anchor) > keys.motion:
                anchor, low, high = q, target, target
            else:
                low, high = min(low, target), max(high, target)
            if high - low > keys.travel or abs(target - q) > keys.error:
                since = min(since, now)
                if outlasts(now - since, keys.window):
                    cause = f"{self._joints[j]} is at {q:.2f} rad, its target {target:.2f}"
                    hazard = Hazard("not_following", cause)
            else:
                since = math.inf
            self._tracks[j] = anchor, low, high, since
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
