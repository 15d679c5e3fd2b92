"""Where and how a multirotor may fly. Training calls it too, for many robots at once."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.robot.flight.motion import UP, Motion, capped, length
from sim2real.robot.flight.steering import steer
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array

MARGIN = 0.05  # m between its tips and the fence, when it has stopped
INSIDE, RETURN = 0.3, 2.0  # m further in to which it is brought, and at how many m/s for each m
REACTION = 0.08  # s in which the link and the rotors have passed a command on
BRAKING = np.array([[4.5, 4.5, 2.0], [4.5, 4.5, 4.5]])  # m/s², before the low and the high sides
JERK = np.array([50.0, 50.0, 120.0])  # m/s³
TOUCHDOWN = 0.7  # m/s, at which it may meet the floor
RESTING = 0.15  # m/s. What sinks more slowly may be on the floor, which bears it.
TILT_GAIN = 7.0  # 1/s, with which it may near its largest tilt
AIRBORNE = 0.15  # m above the floor
_SIDES = np.array([[-1.0], [1.0]])


class Bounded(NamedTuple):
    """A setpoint, and for each robot whether each limit has changed it."""

    setpoint: Array
    thrust: np.ndarray
    rate: np.ndarray
    tilt: np.ndarray
    speed: np.ndarray
    fence: np.ndarray


class Envelope:
    def __init__(self, profile: Profile, power: float = 1.0):
        """`power` scales the speed alone, since less thrust or tilt would only brake later."""
        assert profile.flight
        keys, self._mass = profile.flight, profile.description.mass
        self.fence = np.transpose(keys.fence)
        """(2, 3) m, its lowest and its highest corner."""
        room = (profile.build.size + MARGIN) * np.array([[1, 1, 0], [-1, -1, -1]])
        self._walls, self._thrust, self._rates = (
            self.fence + room,
            keys.thrust,
            np.array(keys.rates),
        )
        self.inner = self._walls - np.minimum(INSIDE, np.diff(self._walls, axis=0) / 2) * _SIDES
        """The box in which it may be sent anywhere."""
        self._tilt, self.speed = math.radians(keys.tilt_degrees), keys.speed * power

    def bound(self, wanted: Array, motion: Motion) -> Bounded:
        """Of (..., 4) finite thrust and rates. Where it could not stop in time, it brakes."""
        setpoint, (thrust, rate, tilt) = self.clipped(wanted, motion)
        # The direction of its thrust, once these rates have acted for as long as it takes to react.
        leaning = setpoint[..., (2, 1, 0)] * (REACTION, -REACTION, 0) + UP
        along = (motion.turn @ (leaning / length(leaning))[..., None])[..., 0]
        acceleration = along * setpoint[..., :1] / self._mass - GRAVITY * UP
        speed = length(motion.velocity + REACTION * acceleration)[..., 0] > self.speed
        speed &= length(motion.velocity)[..., 0] > self.speed / 2
        fence = self._overruns(motion, acceleration)
        if np.any(speed | fence):
            back = capped(RETURN * (motion.position.clip(*self.inner) - motion.position), 1.0)
            braking = self.clipped(steer(motion, back, self._mass), motion)[0]
            setpoint = np.where((speed | fence)[..., None], braking, setpoint)
        return Bounded(setpoint, thrust, rate, tilt, speed, fence)

    def clipped(self, wanted: Array, motion: Motion) -> tuple[Array, tuple[np.ndarray, ...]]:
        """Within the limits of thrust, rate and tilt, and whether each has changed it."""
        least = self._thrust[0] * (motion.position[..., 2:] > AIRBORNE)
        thrust = wanted[..., :1].clip(least, self._thrust[1])
        rates = wanted[..., 1:].clip(-self._rates, self._rates)
        up = motion.turn[..., 2, :]
        axis = up[..., (1, 0, 2)] * (1, -1, 0)  # about which it tilts further
        axis = axis / (length(axis) + 1e-9)
        coming = REACTION / 2 * (motion.rates * axis).sum(axis=-1, keepdims=True)
        allowed = TILT_GAIN * (self._tilt - np.arccos(up[..., 2:].clip(-1, 1)) - coming)
        excess = ((rates * axis).sum(axis=-1, keepdims=True) - allowed).clip(0)
        setpoint = np.concatenate(
            [thrust, (rates - excess * axis).clip(-self._rates, self._rates)], -1
        )
        changes = thrust != wanted[..., :1], rates != wanted[..., 1:], excess > 0
        return setpoint, tuple(np.asarray(each.any(axis=-1)) for each in changes)

    def _overruns(self, motion: Motion, acceleration: Array) -> np.ndarray:
        """Towards each of the six sides, it brakes only once its thrust has swung round."""
        speed, push = _SIDES * motion.velocity[..., None, :], _SIDES * acceleration[..., None, :]
        seconds = REACTION + (push + BRAKING).clip(0) / (2 * JERK)
        later = speed + push * seconds
        way = (speed + later) / 2 * seconds + later.clip(0) ** 2 / (2 * BRAKING)
        overruns = way > _SIDES * (self._walls - motion.position[..., None, :])
        sinking, skimming = (
            speed[..., 0, 2],
            length(motion.velocity[..., :2])[..., 0] > 2 * TOUCHDOWN,
        )
        low = way[..., 0, 2] > motion.position[..., 2] - AIRBORNE
        falling = (sinking > RESTING) & (later[..., 0, 2] > TOUCHDOWN)
        overruns[..., 0, 2] = low & (falling | (sinking > np.where(skimming, 0, TOUCHDOWN)))
        return np.asarray(overruns.any(axis=(-2, -1)))
