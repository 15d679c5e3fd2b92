"""Bounding what a command asks for. It limits what harms, and leaves a healthy gait untouched."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.safety.limits import Limits
from sim2real.safety.torque import reshape

CLAMPS = ("gain", "feed_forward", "target_rate", "torque", "speed", "position")
EASE_IN = 1.0  # s after arming, over which the allowed target rate grows from zero


def _within(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(values, low), high)  # np.clip costs twice as much at this size


class Limiter:
    """`admit` bounds each new command, and `apply` bounds the last one against each state."""

    def __init__(self, profile: Profile, limits: Limits, period: float):
        self._limits = limits
        self._period = period
        keys = profile.keys.limits
        self._brake_kp, self._brake_kd = keys.brake_kp, keys.brake_kd
        self._soft_lower = limits.lower + keys.stop_margin
        self._soft_upper = limits.upper - keys.stop_margin
        # No stricter than the motor's own curve, so that an untightened limit costs a gait nothing.
        self._fade = np.maximum(profile.fade_slope, keys.brake_kd)
        self.clamps = dict.fromkeys(CLAMPS, 0)
        """How many commands, or states for the last three, each kind of clamp has changed."""
        self.states = 0
        self.clamped_states = 0
        self.restart(np.zeros_like(limits.torque))

    def restart(self, positions: Array) -> None:
        """Begin from the measured pose."""
        self.command = self._limits.safe_state(positions, np.zeros_like(positions))
        self._admitted = 0
        self._changed = False

    def admit(self, command: JointCommand, positions: Array) -> None:
        """Take a finite command with no negative gain or limit."""
        limits = self._limits
        self._admitted += 1
        ease = min(1.0, self._admitted * self._period / EASE_IN)
        step = limits.target_rate * self._period * ease**2
        # A joint without stiffness has no target to speak of: it starts again from where it is.
        start = np.where(self.command.kp > 0, self.command.position, positions)
        limit = np.minimum(command.limit, limits.torque)
        self.command = JointCommand(
            _within(command.position, start - step, start + step),
            _within(command.velocity, -limits.speed, limits.speed),
            _within(command.effort, -limit, limit),
            np.minimum(command.kp, limits.kp),
            np.minimum(command.kd, limits.kd),
            limit,
        )
        position, velocity, effort, kp, kd, _ = self.command.table() != command.table()
        self._changed = self._count(
            gain=kp | kd, feed_forward=velocity | effort, target_rate=position & (command.kp > 0)
        )

    def apply(self, positions: Array, velocities: Array) -> JointCommand:
        """The admitted command, with its torque held inside what this state allows."""
        command = self.command
        wanted = command.torque(positions, velocities)
        # Near a stop, torque towards it gives way to braking. Nothing here pushes a still joint.
        braking = -self._brake_kd * velocities
        off_stops = _within(
            wanted,
            braking - self._brake_kp * np.maximum(positions - self._soft_lower, 0),
            braking + self._brake_kp * np.maximum(self._soft_upper - positions, 0),
        )
        slow = _within(off_stops, -self._drive(-velocities), self._drive(velocities))
        torque = _within(slow, -command.limit, command.limit)
        changed = self._count(
            position=off_stops != wanted, speed=slow != off_stops, torque=torque != slow
        )
        self.states += 1
        self.clamped_states += changed or self._changed
        return reshape(command, positions, velocities, torque, self._limits)

    def _drive(self, velocities: Array) -> Array:
        """The most torque allowed in the positive direction. It brakes above the speed limit."""
        room = self._limits.speed - velocities
        return np.maximum(self._fade * room, self._brake_kd * room)

    def _count(self, **changes: np.ndarray) -> bool:
        kinds = [kind for kind, changed in changes.items() if changed.any()]
        for kind in kinds:
            self.clamps[kind] += 1
        return bool(kinds)
