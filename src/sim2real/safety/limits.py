"""The limits in force: the profile's, tightened by a policy or a parameter, and never loosened."""

from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand

RESERVE = 1.75  # times an arm's own weight, for a weak servo and a light object


@dataclass(frozen=True)
class Limits:
    """Each (joints,) in the profile's order, but for the goal's cap."""

    torque: Array
    speed: Array
    lower: Array
    upper: Array
    kp: Array
    kd: Array
    target_rate: Array
    goal: Array  # (3,) vx, vy, yaw rate
    safe_kd: Array
    carrying: Array | float  # what `power` leaves: N·m to carry an arm's links, or all the thrust
    power: float = 1.0  # the share of their full speed at which such joints move

    @staticmethod
    def of(profile: Profile) -> "Limits":
        allowed, keys = profile.allowed, profile.keys.limits
        held = RESERVE * profile.heaviest_load if profile.safe_state == "hold" else 0.0
        return Limits(
            torque=allowed.torque,
            speed=allowed.speed,
            lower=allowed.lower,
            upper=allowed.upper,
            kp=keys.kp,
            kd=keys.kd,
            target_rate=keys.target_rate,
            goal=np.array(keys.goal),
            safe_kd=profile.keys.safe_state.kd,
            carrying=allowed.torque if profile.rotors else held,
        )

    def tightened(
        self,
        *,
        torque: npt.ArrayLike | None = None,
        speed: npt.ArrayLike | None = None,
        goal: npt.ArrayLike | None = None,
    ) -> "Limits":
        """The smaller of each limit and the one given."""
        return replace(
            self,
            torque=_smaller(self.torque, torque, "torque"),
            speed=_smaller(self.speed, speed, "speed"),
            goal=_smaller(self.goal, goal, "goal"),
        )

    def at_power(self, power: float) -> "Limits":
        """With the torque limits, the goal's cap and an arm's speed scaled down."""
        if not 0 < power <= 1:
            raise Refusal(f"power is {power:g}. Choose a share above 0 and up to 1, such as 0.5.")
        torque = np.maximum(self.torque * power, self.carrying)
        scaled = self.tightened(torque=torque, goal=self.goal * power)
        return replace(scaled, power=self.power * power)

    def for_recovery(self, profile: Profile) -> "Limits":
        """No more than these, and no more than the profile allows a robot that is getting up."""
        keys = profile.keys.recovery
        speed = keys.speed if "speed" in keys.model_fields_set else keys.speed * profile.lever
        return self.tightened(torque=keys.torque_share * profile.allowed.torque, speed=speed)

    def safe_state(self, positions: Array, velocities: Array) -> JointCommand:
        """Damping alone, which only takes energy out, softened where it would pass the limit.

        For an arm it is only a request to hold: the monitor and the gate answer with a `Hold`.
        """
        position = np.minimum(np.maximum(positions, self.lower), self.upper)
        kd = bounded_damping(self.safe_kd, velocities, self.torque)
        velocity, effort, kp = np.zeros((3, len(kd)))
        return JointCommand(position, velocity, effort, kp, kd, self.torque)


@dataclass(frozen=True)
class Allowance:
    """What one policy among several may do, inside the limits that they share."""

    period: float  # s until its next command is due
    torque: Array


def bounded_damping(kd: Array, speed_error: Array, limit: Array) -> Array:
    """`kd`, lowered where it would ask for more than `limit` on its own."""
    return np.minimum(kd, limit / np.maximum(np.abs(speed_error), 1e-9))


def _smaller(own: Array, other: npt.ArrayLike | None, name: str) -> Array:
    if other is None:
        return own
    values = np.asarray(other, dtype=np.float64).ravel()
    if values.size not in (1, own.size):
        raise Refusal(f"The {name} limit has {values.size} values. Give one, or {own.size}.")
    if not (values >= 0).all():
        raise Refusal(f"The {name} limit {values} is negative or not a number. Correct it.")
    return np.minimum(own, values)
