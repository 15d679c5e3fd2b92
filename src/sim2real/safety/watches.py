"""Hazards that only show over time: frozen sensors, joints that do not follow, and heat."""

import math

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.safety.hazards import Hazard

STILL = 1e-3  # rad/s


class FrozenWatch:
    """A sensor that claims motion, yet repeats itself to the last bit, has stopped measuring."""

    def __init__(self, sensor: str, window: float):
        self._sensor, self._window = sensor, window
        self._sample = b""
        self._since = math.inf

    def update(self, rates: Array, others: Array, now: float) -> Hazard | None:
        sample = rates.tobytes() + others.tobytes()
        if sample != self._sample:
            self._sample, self._since = sample, now
        if now - self._since >= self._window and np.abs(rates).max() > STILL:
            return Hazard("frozen_state", f"{self._sensor} repeat one sample")
        return None


class TrackingWatch:
    """Error alone proves little, since a soft, loaded leg trails its target by up to a radian."""

    def __init__(self, profile: Profile, positions: Array):
        self._joints = profile.joints
        self._keys = profile.keys.hazards.tracking
        self._anchor = self._low = self._high = positions
        self._since = np.full(len(positions), np.inf)

    def update(self, command: JointCommand, positions: Array, now: float) -> Hazard | None:
        keys, target = self._keys, command.position
        driven = (command.kp > 0) & (command.limit > 0)
        fresh = (np.abs(positions - self._anchor) > keys.motion) | ~driven
        self._anchor = np.where(fresh, positions, self._anchor)
        self._low = np.where(fresh, target, np.minimum(self._low, target))
        self._high = np.where(fresh, target, np.maximum(self._high, target))
        deaf = self._high - self._low > keys.travel
        far = driven & (np.abs(target - positions) > keys.error)
        self._since = np.where(deaf | far, np.minimum(self._since, now), np.inf)
        j = int(self._since.argmin())
        if now - self._since[j] >= keys.window:
            cause = f"{self._joints[j]} is at {positions[j]:.2f} rad, its target {target[j]:.2f}"
            return Hazard("not_following", cause)
        return None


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
        if measured is not None:
            model = np.where(np.isfinite(measured), measured, model)
        self.temperatures = model
        j = int(model.argmax())
        grades = ("motor_overheated", keys.stop), ("motor_hot", keys.sit), ("motor_warm", keys.warn)
        for name, threshold in grades:
            if model[j] >= threshold:
                how = "by the thermal model" if measured is None else "measured"
                return Hazard(name, f"{self._joints[j]} is at {model[j]:.0f} °C, {how}")
        return None
