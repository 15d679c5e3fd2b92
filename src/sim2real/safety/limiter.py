"""Bounding what a command asks for. It limits what harms, and leaves a healthy gait untouched."""

from dataclasses import replace

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.safety.fallback import is_limp
from sim2real.safety.hazards import outlasts
from sim2real.safety.limits import Limits
from sim2real.safety.torque import clipped, reshape, within

CLAMPS = ("gain", "feed_forward", "target_rate", "torque", "speed", "position")
SLOW_START = 1.0  # s for which a robot that was limp moves gently, whatever is asked
START_RATE = 3.0  # rad/s of the targets until then: enough to stand up, too little to leap


class Limiter:
    """`admit` bounds each new command, and `apply` bounds the last one against each state."""

    def __init__(self, profile: Profile, limits: Limits):
        self._profile = profile
        self.clamps = dict.fromkeys(CLAMPS, 0)
        """How many commands, or states for the last three, each kind of clamp has changed."""
        self.states = 0
        self.clamped_states = 0
        self.use(limits, profile.keys.poses.rest)

    def use(self, limits: Limits, positions: Array) -> None:
        """Go limp, and keep to these limits from now on. The counts go on."""
        keys = self._profile.keys.limits
        brake_kd = np.minimum(keys.brake_kd, limits.kd)
        # No stricter than the motor's own curve, so that an untightened limit costs a gait nothing.
        fade = np.maximum(self._profile.fade_slope, brake_kd)
        margin = self._profile.stop_margin
        stops = limits.lower + margin, limits.upper - margin
        columns = *stops, keys.brake_kp, brake_kd, limits.speed, fade, limits.kd
        self.limits, self._joints = limits, np.transpose(columns).tolist()
        self.restart(positions)

    def restart(self, positions: Array) -> None:
        """Go limp, so that the next motion begins from the measured pose."""
        self.torque: Array = np.zeros_like(positions)
        """What the last answer asks of the motors."""
        self.command = self.limits.safe_state(positions, self.torque)
        self._driven = 0.0  # s
        self._changed = False

    def admit(self, command: JointCommand, positions: Array, seconds: float) -> None:
        """Take a finite command with no negative gain or limit, `seconds` after the last."""
        limits = self.limits
        limit = np.minimum(command.limit, limits.torque)
        # Motors know no limit, so a limit of zero has to take the stiffness with it.
        kp = np.minimum(command.kp, limits.kp) * (limit > 0)
        kd = np.minimum(command.kd, limits.kd)
        driven = any(map(np.count_nonzero, (kp, command.velocity, command.effort)))
        self._driven = self._driven + seconds if driven else 0.0
        rate, speed, push = limits.target_rate, limits.speed, limit
        if not outlasts(self._driven, SLOW_START):
            slow = START_RATE * self._profile.lever
            rate, speed = np.minimum(rate, slow), np.minimum(speed, slow)
            push = limit * min(self._driven / SLOW_START, 1)
        # A joint without stiffness has no target to speak of: it starts again from where it is.
        start = np.where(self.command.kp > 0, self.command.position, positions)
        step = rate * seconds
        position = clipped(command.position, start - step, start + step)
        velocity = clipped(command.velocity, -speed, speed)
        effort = clipped(command.effort, -push, push)
        self.command = JointCommand(position, velocity, effort, kp, kd, limit)
        changes = {
            "gain": (kp != command.kp) | (kd != command.kd),
            "feed_forward": (velocity != command.velocity) | (effort != command.effort),
            "target_rate": (position != command.position) & (kp > 0),
        }
        self._changed = self._count({k for k, rows in changes.items() if np.count_nonzero(rows)})

    def apply(self, positions: Array, velocities: Array) -> JointCommand:
        """The admitted command, with its torque held inside what this state allows."""
        return self.bound(self.command, positions, velocities)

    def bound(self, command: JointCommand, positions: Array, velocities: Array) -> JointCommand:
        """Likewise for a command that was made from admitted ones."""
        torques, kinds = [], set()
        asked = command.torque(positions, velocities), command.limit, positions, velocities
        damping = command.kd.tolist()
        rows = zip(*map(np.ndarray.tolist, asked), self._joints, strict=True)
        for j, (wanted, limit, q, dq, joint) in enumerate(rows):
            lower, upper, brake_kp, brake_kd, speed, fade, most_kd = joint
            # Near a stop, torque towards it gives way to braking. Nothing pushes a still joint.
            braking = -brake_kd * dq
            low = braking - brake_kp * (q - lower) if q > lower else braking
            high = braking + brake_kp * (upper - q) if q < upper else braking
            # Drive fades to nothing at the speed limit, and turns to braking above it.
            least = (fade if dq > -speed else brake_kd) * (-speed - dq)
            most = (fade if dq < speed else brake_kd) * (speed - dq)
            if -limit < wanted < limit and low < wanted < high and least < wanted < most:
                torques.append(wanted)  # As nearly always, so the rest is spared.
                continue
            bounded = within(wanted, -limit, limit)
            off_stops = within(bounded, low, high)
            torque = within(off_stops, least, most)
            if bounded != wanted:
                kinds.add("torque")
            # The motor's own loop does the braking: from here, a delay would make it shake.
            if off_stops != bounded:
                kinds.add("position")
                damping[j] = max(damping[j], brake_kd)
            if torque != off_stops:
                kinds.add("speed")
                damping[j] = max(damping[j], min(fade, most_kd))
            torques.append(within(torque, -limit, limit))
        self.torque = np.array(torques)
        self.states += 1
        self.clamped_states += self._count(kinds) or self._changed
        if kinds:
            command = replace(command, kd=np.array(damping))
        shaped = reshape(command, positions, velocities, torques, self.limits)
        # A limp robot must be known as one, or the backend would brace it in a gap.
        return replace(shaped, effort=command.effort) if is_limp(command) else shaped

    def _count(self, kinds: set[str]) -> bool:
        for kind in kinds:
            self.clamps[kind] += 1
        return bool(kinds)
