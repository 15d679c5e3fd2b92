"""Bounding an arm's commands. A position servo takes a target and a torque limit, and no more."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Mask, Reading
from sim2real.safety.hold import Hold
from sim2real.safety.limiter import SLOW_START, Limiter
from sim2real.safety.limits import Limits
from sim2real.safety.torque import bounded_torque, clipped
from sim2real.safety.workspace import Workspace

CLAMPS = ("gain", "feed_forward", "target_rate", "torque", "position", "hand_speed", "workspace")
# Targets get a share of each speed limit: an arm rocked at its resonance doubles their speed.
JOINT_PACE, HAND_PACE = 0.5, 0.45
START_PACE = 0.25  # of that, at the beginning of the slow start
LONGEST_STEP = 0.05  # s of motion in one step. A servo would leap to a larger one.
LEAD = 2.0  # stall distances by which a target may run ahead of its joint


def _differ(asked: Array, own: Array) -> Mask:
    """By more than a stored gain's rounding. `np.isclose` takes ten times as long."""
    return np.abs(asked - own) > 1e-5 * own


class ServoLimiter(Limiter):
    """A joint that is asked for no stiffness keeps its target, since an arm must not go limp."""

    holds = Hold

    def __init__(self, profile: Profile, limits: Limits):
        self.workspace = Workspace(profile, profile.hand) if profile.hand else None
        self.hold = self.holds(profile, limits)
        self._rate = limits.power * np.minimum(limits.target_rate, JOINT_PACE * limits.speed)
        super().__init__(profile, limits)
        self.clamps = dict.fromkeys(CLAMPS, 0)

    def restart(self, positions: Array) -> None:
        """Hold, so that the next motion begins slowly from the held target."""
        super().restart(positions)
        self.command = self.hold.command()

    def observe(self, reading: Reading, holding: bool) -> None:
        """Take a believable state."""
        self.hold.observe(reading, holding)
        self.command = self.hold.command(holding)
        q = reading.joint_positions
        self.torque = bounded_torque(self.command, q, reading.joint_velocities)
        if self._profile.compensates:  # Its lag is its controller's, and is no torque.
            self.torque = np.where(self.hold.gripper, self.torque, self._profile.outline.load(q))

    def admit(self, command: JointCommand, positions: Array, seconds: float) -> None:
        limits, hold, start = self.limits, self.hold, self.hold.target
        stiff = command.kp > 0
        self._driven = self._driven + seconds if stiff.any() else 0.0
        seconds = min(seconds, LONGEST_STEP) * min(START_PACE + self._driven / SLOW_START, 1)
        margin = self._profile.stop_margin
        # A joint that is past its margin need not come back, and may go no further.
        low = np.minimum(limits.lower + margin, start)
        high = np.maximum(limits.upper - margin, start)
        wanted = np.where(stiff, command.position, start)
        in_range = clipped(wanted, low, high)
        paced, joint_share, hand_share = self._pace(start, in_range, positions, seconds)
        space = self.workspace
        target = slid = space.slide(start, paced, positions, low, high) if space else paced
        if slid is not paced:  # Sliding can lengthen a step.
            _, shares, share = self._pace(start, slid, positions, seconds)
            # The jaw slows down too: it clears the table only together with the hand's lift.
            target = start + (slid - start) * shares.min() * share
        limit = np.minimum(np.maximum(command.limit, limits.carrying), limits.torque)
        hold.drive(target, np.where(stiff, limit, hold.limit))
        self.command = c = hold.command(holding=False)
        changes = {
            "gain": stiff & (_differ(command.kp, c.kp) | _differ(command.kd, c.kd)),
            "feed_forward": (command.velocity != 0) | (command.effort != 0),
            "torque": stiff & (limit > command.limit),
            "position": in_range != wanted,
            "target_rate": joint_share < 1,
            "hand_speed": hand_share < 1,
            "workspace": slid is not paced,
        }
        self._changed = self._count({k for k, rows in changes.items() if np.count_nonzero(rows)})

    def apply(self, positions: Array, velocities: Array) -> JointCommand:
        """The admitted command. The servos keep to its torque limit themselves."""
        self.states += 1
        self.clamped_states += self._changed
        return self.command

    def _pace(
        self, start: Array, end: Array, positions: Array, seconds: float
    ) -> tuple[Array, Array, float]:
        """As much of a step as the speeds allow, and the shares that joints and hand would."""
        gripper, step = self.hold.gripper, end - start
        # Behind a target that runs away, a slow joint would take the hand off its path.
        lead = np.maximum(LEAD * self.hold.stall - np.sign(step) * (start - positions), 0)
        reach = np.minimum(self._rate * seconds, np.where(gripper, np.inf, lead))
        shares = np.minimum((reach + 1e-12) / np.maximum(np.abs(step), 1e-12), 1)
        # The arm's joints slow down together, so that the hand keeps its direction.
        step = step * np.where(gripper, shares, shares[~gripper].min())
        if not (hand := self._profile.hand):
            return start + step, shares, 1.0
        (travel,) = hand.travel(np.array([start, start + step]))
        allowed = HAND_PACE * (hand.speed * self.limits.power) * seconds
        share = min(allowed / max(float(travel), 1e-12), 1)
        return start + step * np.where(gripper, 1, share), shares, share
