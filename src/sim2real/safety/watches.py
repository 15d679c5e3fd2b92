"""Hazards that show over time: frozen or silent sensors, tilt, jammed joints, and heat."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Tracking
from sim2real.robot.state import GRAVITY, Array, Imu, JointCommand
from sim2real.safety.hazards import Hazard, outlasts
from sim2real.safety.torque import within

LEVELLING = 2.0  # s over which the accelerometer corrects the gyro, and a gait's shaking cancels
CHATTER = 6  # times that a target crosses its range in half a window; a gait's does about twice
SILENCE = 3.0  # s without a value that used to come
SLOW = 0.7  # of the profile's state rate
RATE_WINDOW = 1.0  # s
PATIENT = 50  # states in a timeout, which is enough for a profile that allows long gaps
RECENT = 20  # states
WHEELED = 0.1  # of tracking.motion. A leg on a wheel may stay planted, and then only flexes.
STALLING = 0.5  # of its torque limit, under which a wheel may stand: that is how it holds a slope


class FrozenWatch:
    """A sensor that claims motion, yet repeats itself to the last bit, has stopped measuring."""

    def __init__(
        self, channels: Sequence[str], window: float, moving: float = math.inf, still: float = 1e-3
    ):
        """Above the rate `moving`, one channel can be frozen while the others are live.

        Below `still` none is, for a noise-free sensor at rest may repeat itself. Both are in rad/s.
        """
        self._still = still
        self._channels, self._window, self._moving = channels, window, moving
        self._rates = self._others = [math.nan] * len(channels)
        self._since = [math.inf] * len(channels)

    def update(self, rates: Array, others: Array, now: float) -> Hazard | None:
        new = rates.tolist(), others.tolist()
        rows = zip(*new, self._rates, self._others, self._since, strict=True)
        self._since = [since if a == c and b == d else now for a, b, c, d, since in rows]
        self._rates, self._others = new
        if outlasts(now - min(self._since), self._window):
            floor = self._still if outlasts(now - max(self._since), self._window) else self._moving
            for name, rate, since in zip(self._channels, self._rates, self._since, strict=True):
                if abs(rate) > floor and outlasts(now - since, self._window):
                    return Hazard("frozen_state", f"{name} repeats one sample")
        return None


class SilenceWatch:
    """A value that never came is not missed."""

    def __init__(self, hazard: Hazard):
        self._hazard, self._most, self._heard = hazard, 0, -math.inf

    def update(self, values: int, now: float) -> Hazard | None:
        """Take how many usable values a state has."""
        if values >= self._most:
            self._most, self._heard = values, now
        return self._hazard if outlasts(now - self._heard, SILENCE) else None


class RateWatch:
    """A state that is missed now and then is no slow stream, so a gap counts as three periods."""

    def __init__(self, profile: Profile):
        self._period = profile.state_period
        self._slowest = min(SLOW / self._period, PATIENT / profile.keys.hazards.state_timeout)
        self._step = self._period
        self._seconds, self._states = 0.0, 0
        self._verdict: Hazard | None = None

    @property
    def lagging(self) -> bool:
        """Whether the last few states were slow, as those of an emulator that falls behind are."""
        return self._step > self._period / SLOW

    def update(self, seconds: float) -> Hazard | None:
        """Take the time between the stamps of two states."""
        self._step += (within(seconds, 0, RATE_WINDOW) - self._step) / RECENT
        self._seconds += within(seconds, 0, 3 * self._period)
        self._states += 1
        if outlasts(self._seconds, RATE_WINDOW):
            rate, full = self._states / self._seconds, 1 / self._period
            cause = f"states come at {rate:.0f} Hz, and the profile's state_rate is {full:g}"
            self._verdict = Hazard("slow_state", cause) if rate < self._slowest else None
            self._seconds, self._states = 0.0, 0
        return self._verdict


class Spell:
    """For how long something has been true without a break."""

    def __init__(self) -> None:
        self._since = math.inf

    def update(self, true: bool, now: float) -> None:
        self._since = min(self._since, now) if true else math.inf

    def outlasts(self, window: float, now: float) -> bool:
        return outlasts(now - self._since, window)


class TiltWatch:
    """By the IMU's own orientation, or else by a complementary filter. Never by the estimator."""

    def __init__(self, profile: Profile):
        self._keys = profile.keys.hazards
        self._base_z = rotations.matrix(profile.imu_orientation)[2].tolist()
        self._up = [0.0] * 3  # m/s², like `_base_z` in the IMU's frame
        self.degrees = math.nan
        """How far the base leans, or NaN while that is unknown."""

    def update(self, imu: Imu, seconds: float) -> Hazard | None:
        """Take a believable sample, `seconds` after the last."""
        if imu.orientation is not None:
            x, y, z, w = imu.orientation.tolist()
            s = 2 * GRAVITY / (x * x + y * y + z * z + w * w)
            self._up = [s * (x * z - y * w), s * (y * z + x * w), GRAVITY - s * (x * x + y * y)]
        elif outlasts(seconds, self._keys.state_timeout + self._keys.ride_out):
            self._up = imu.linear_acceleration.tolist()
        else:
            # One sample of a gait says little of a whole gap, so it counts for no more than it may.
            seconds = within(seconds, 0, self._keys.state_timeout)
            turn = rotations.from_rotation_vector(imu.angular_velocity * seconds)
            up = np.dot(self._up, rotations.matrix(turn))
            up += (imu.linear_acceleration - up) * (seconds / (LEVELLING + seconds))
            self._up = up.tolist()
        length = math.hypot(*self._up)
        if length < GRAVITY / 2:
            self.degrees = math.nan
            return Hazard("tilt", "the IMU gives no orientation, and does not feel gravity")
        cosine = sum(map(operator.mul, self._up, self._base_z)) / length
        self.degrees = math.degrees(math.acos(within(cosine, -1, 1)))
        if self.degrees > self._keys.tilt_degrees:
            return Hazard("tilt", f"the base leans {self.degrees:.0f}°")
        return None


class _Track:
    """One joint. Plain floats take a third of numpy's time at this size."""

    _low: float
    _high: float
    _deaf_since: float
    _last: tuple[float, float]
    _path: float

    def __init__(self, keys: Tracking, position: float):
        self._keys = keys
        self._far_since = math.inf
        self._restart(position, position)

    def fails(self, position: float, target: float, now: float) -> bool:
        keys = self._keys
        if abs(position - self._anchor) > keys.motion:
            self._restart(position, target)
        elif target < self._low:
            self._low = target
        elif target > self._high:
            self._high = target
        suspect = self._high - self._low > keys.travel or self._deaf_since < math.inf
        deaf = suspect and self._deaf(position, target, now)
        if abs(target - position) <= keys.error:
            self._far_since = math.inf
            return deaf
        self._far_since = min(self._far_since, now)
        return deaf or outlasts(now - self._far_since, keys.window)

    def _restart(self, position: float, target: float) -> None:
        self._anchor, self._low, self._high = position, target, target
        self._deaf_since = math.inf

    def _deaf(self, position: float, target: float, now: float) -> bool:
        """The joint has not moved since its target travelled."""
        keys = self._keys
        self._deaf_since = min(self._deaf_since, now)
        waited = now - self._deaf_since
        if not outlasts(waited, keys.window / 2):
            self._low = self._high = target
            self._path = 0.0
        elif position != self._last[0]:
            self._path += abs(target - self._last[1])
        self._last = position, target
        if not outlasts(waited, keys.window):
            return False
        # A healthy joint only trembles under a target that chatters: its inertia allows no more.
        swing = self._high - self._low
        swings = swing > keys.travel / 2 and self._path < CHATTER * swing
        # A leg that braces against a shove also holds still, but its target then settles nearby.
        if swings or abs(target - position) > keys.travel:
            return True
        self._restart(position, target)
        return False


def not_following(profile: Profile, j: int, position: float, target: float) -> Hazard:
    unit, digits = ("m", 3) if profile.slides[j] else ("rad", 2)
    where = f"at {position:.{digits}f} {unit}, its target {target:.{digits}f}"
    return Hazard("not_following", f"{profile.joints[j]} is {where}")


class TrackingWatch:
    """Error alone proves little, since a soft, loaded leg trails its target by up to a radian."""

    def __init__(self, profile: Profile, positions: Array):
        self._profile, keys = profile, profile.keys.hazards.tracking
        planted = keys.model_copy(update={"motion": WHEELED * keys.motion})
        rows = zip(profile.on_wheels, (positions / profile.lever).tolist(), strict=True)
        self._tracks = [_Track(planted if wheeled else keys, q) for wheeled, q in rows]

    def update(self, command: JointCommand, positions: Array, now: float) -> Hazard | None:
        hazard = None
        columns = positions, command.position, command.kp, self._profile.lever
        rows = zip(self._tracks, *map(np.ndarray.tolist, columns), strict=True)
        for j, (track, q, target, kp, lever) in enumerate(rows):
            if track.fails(q / lever, (target if kp else q) / lever, now):
                hazard = not_following(self._profile, j, q, target)
        return hazard


class WheelWatch:
    """For a wheel that is driven hard, and stays. It goes by velocities, since angles may wrap."""

    def __init__(self, profile: Profile):
        self._joints, self._keys = profile.joints, profile.keys.hazards.tracking
        self._stalls = {j: Spell() for j in np.flatnonzero(profile.wheels).tolist()}
        self._turned, self._now = dict.fromkeys(self._stalls, 0.0), 0.0

    def update(self, command: JointCommand, velocities: Array, now: float) -> Hazard | None:
        seconds, self._now, hazard = now - self._now, now, None
        for j, stall in self._stalls.items():
            target = command.velocity[j]
            asked = abs(command.effort[j] + command.kd[j] * target)
            driven = asked > STALLING * command.limit[j] > 0
            turned = self._turned[j] + velocities[j] * seconds
            stalled = driven and abs(turned) <= self._keys.motion
            self._turned[j] = turned if stalled else 0.0
            stall.update(stalled, now)
            if stall.outlasts(self._keys.window, now):
                cause = f"{self._joints[j]} does not turn, and its target is {target:.1f} rad/s"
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
        self.measured = 0
        """How many motors gave a temperature at the last update."""

    def update(self, measured: Array | None, torque: Array, seconds: float) -> Hazard | None:
        keys = self._keys
        steady = keys.ambient + self._rise * torque * torque
        model = steady + (self.temperatures - steady) * math.exp(-seconds / keys.time_constant)
        if measured is not None and measured.shape == model.shape:
            known = np.isfinite(measured)
            self.temperatures = np.where(known, measured, model)
            self.measured = int(np.count_nonzero(known))
        else:
            self.temperatures, self.measured = model, 0
        j = int(self.temperatures.argmax())
        hottest = float(self.temperatures[j])
        grades = ("motor_overheated", keys.stop), ("motor_hot", keys.sit), ("motor_warm", keys.warn)
        for name, threshold in grades:
            if hottest >= threshold:
                how = "by the thermal model" if hottest == model[j] else "measured"
                return Hazard(name, f"{self._joints[j]} is at {hottest:.0f} °C, {how}")
        return None
