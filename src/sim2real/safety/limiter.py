"""Bounding what a command asks for. It limits what harms, and leaves a healthy gait untouched."""

from dataclasses import replace

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.safety.hazards import outlasts
from sim2real.safety.limits import Limits
from sim2real.safety.torque import reshape

CLAMPS = ("gain", "feed_forward", "target_rate", "torque", "speed", "position")
SLOW_START = 1.0  # s for which a robot that was limp moves gently, whatever is asked
START_RATE = 3.0  # rad/s of the targets until then: enough to stand up, too little to leap


def _within(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(values, low), high)  # np.clip costs twice as much at this size


class Limiter:
    """`admit` bounds each new command, and `apply` bounds the last one against each state."""

    def __init__(self, profile: Profile, limits: Limits):
        self._limits = limits
        keys = profile.keys.limits
        self._brake_kp, self._brake_kd = keys.brake_kp, np.minimum(keys.brake_kd, limits.kd)
        self._soft_lower = limits.lower + keys.stop_margin
        self._soft_upper = limits.upper - keys.stop_margin
        # No stricter than the motor's own curve, so that an untightened limit costs a gait nothing.
        self._fade = np.maximum(profile.fade_slope, self._brake_kd)
        self.clamps = dict.fromkeys(CLAMPS, 0)
        """How many commands, or states for the last three, each kind of clamp has changed."""
        self.states = 0
        self.clamped_states = 0
        self.restart(profile.keys.poses.rest)

    def restart(self, positions: Array) -> None:
        """Go limp, so that the next motion begins from the measured pose."""
        self.torque: Array = np.zeros_like(positions)
        """What the last answer asks of the motors."""
        self.command = self._limits.safe_state(positions, self.torque)
        self._driven = 0.0  # s
        self._changed = False

    def admit(self, command: JointCommand, positions: Array, seconds: float) -> None:
        """Take a finite command with no negative gain or limit, `seconds` after the last."""
        limits = self._limits
        limit = np.minimum(command.limit, limits.torque)
        # Motors know no limit, so a limit of zero has to take the stiffness with it.
        kp = np.minimum(command.kp, limits.kp) * (limit > 0)
        kd = np.minimum(command.kd, limits.kd)
        driven = any(map(np.count_nonzero, (kp, command.velocity, command.effort)))
        self._driven = self._driven + seconds if driven else 0.0
        rate, speed, push = limits.target_rate, limits.speed, limit
        if not outlasts(self._driven, SLOW_START):
            rate, speed = np.minimum(rate, START_RATE), np.minimum(speed, START_RATE)
            push = limit * min(self._driven / SLOW_START, 1)
        # A joint without stiffness has no target to speak of: it starts again from where it is.
        start = np.where(self.command.kp > 0, self.command.position, positions)
        step = rate * seconds
        position = _within(command.position, start - step, start + step)
        velocity = _within(command.velocity, -speed, speed)
        effort = _within(command.effort, -push, push)
        self.command = JointCommand(position, velocity, effort, kp, kd, limit)
        self._changed = self._count(
            gain=(kp != command.kp) | (kd != command.kd),
            feed_forward=(velocity != command.velocity) | (effort != command.effort),
            target_rate=(position != command.position) & (kp > 0),
        )

    def apply(self, positions: Array, velocities: Array) -> JointCommand:
        """The admitted command, with its torque held inside what this state allows."""
        command, limit = self.command, self.command.limit
        wanted = command.torque(positions, velocities)
        bounded = _within(wanted, -limit, limit)
        # Near a stop, torque towards it gives way to braking. Nothing here pushes a still joint.
        braking = -self._brake_kd * velocities
        off_stops = _within(
            bounded,
            braking - self._brake_kp * np.maximum(positions - self._soft_lower, 0),
            braking + self._brake_kp * np.maximum(self._soft_upper - positions, 0),
        )
        self.torque = _within(off_stops, -self._drive(-velocities), self._drive(velocities))
        changed = self._changed
        if np.count_nonzero(self.torque != wanted):
            near, fast = off_stops != bounded, self.torque != off_stops
            changed = self._count(torque=bounded != wanted, position=near, speed=fast)
            # The motor's own loop does the braking: from here, a delay would make it shake.
            kd = np.where(fast, np.minimum(self._fade, self._limits.kd), self._brake_kd * near)
            command = replace(command, kd=np.maximum(command.kd, kd))
            self.torque = _within(self.torque, -limit, limit)
        self.states += 1
        self.clamped_states += changed
        return reshape(command, positions, velocities, self.torque, self._limits)

    def _drive(self, velocities: Array) -> Array:
        """The most torque allowed in the positive direction. It brakes above the speed limit."""
        room = self._limits.speed - velocities
        return np.maximum(self._fade * room, self._brake_kd * room)

    def _count(self, **changes: np.ndarray) -> bool:
        kinds = [kind for kind, changed in changes.items() if np.count_nonzero(changed)]
        for kind in kinds:
            self.clamps[kind] += 1
        return bool(kinds)
