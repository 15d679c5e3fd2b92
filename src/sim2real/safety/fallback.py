"""What a legged robot does when its commands end: it braces, and may then be lowered gently.

A gait's last command, or the pose measured in mid-stride, tips a walking robot over if it is held.
So the pose that holds is a symmetric one, on the line from the rest pose to the standing one.

No pose holds a biped, and no way down is gentler than damping (`sim2real bench stalls`). So it
keeps its last command through a gap, takes a fresh one at once, and is damped in place of lowered.
"""

from typing import Protocol

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.safety.limits import Limits
from sim2real.safety.torque import within

BRACE = 0.1  # s in which a standing robot takes the pose
RESUME = 0.3  # s in which fresh commands take over again, or as long as the brace has lasted
DESCENT = 2.0  # s from standing to the rest pose, which a Go2 then meets at under 0.2 m/s
RELEASE = 0.3  # s in which the stiffness fades there
LOW = 0.2  # of the way up. Lying legs would kick if they were hurried as standing ones are.
LONGEST_STEP = 0.02  # s of descent between two commands, so that no pause becomes a drop


def is_limp(command: JointCommand) -> bool:
    """Whether it asks for nothing but damping."""
    return not any(map(np.count_nonzero, (command.kp, command.velocity, command.effort)))


class Bridge(Protocol):
    """What stands between the last command and the safe state. `Fallback` says what each does."""

    braced: bool
    lowering: bool

    @property
    def down(self) -> bool: ...
    def follow(self, command: JointCommand) -> None: ...
    def brace(self, since: float) -> None: ...
    def resume(self, now: float) -> None: ...
    def lower(self, now: float) -> None: ...
    def advance(self, now: float) -> None: ...
    def command(self, now: float) -> JointCommand: ...


class Fallback:
    """For one arming. A limp robot stays limp: nothing here lifts what was not held up."""

    _pose: Array
    _height: float  # of that pose: 0 at rest, 1 standing

    def __init__(self, profile: Profile, limits: Limits, command: JointCommand):
        keys = profile.keys
        self._rest, self._rise = keys.poses.rest, keys.poses.stand - keys.poses.rest
        self._kp = np.minimum(keys.standing.kp, limits.kp)
        self._kd = np.minimum(keys.standing.kd, limits.kd)
        self._wheels, self._balances = profile.wheels, profile.lifecycle == "gantry"
        self.braced = self.lowering = False
        # The pose's share of the command is `_weight` at the time `_since`, and moves by `_slope`.
        self._weight = self._since = self._slope = self._lowered = self._asked = 0.0
        self.follow(command)

    def follow(self, command: JointCommand) -> None:
        """Take a fresh command that is within the limits. A limp one is obeyed at once."""
        self._last, self._limp = command, is_limp(command)
        if self._limp:
            self._weight = self._slope = 0.0

    def brace(self, since: float) -> None:
        """The commands ended at that time."""
        if self.braced:
            return
        self.braced = True
        weight = self._weight_at(since)
        if not weight:
            along = np.dot(self._last.position - self._rest, self._rise)
            self._height = within(float(along / max(np.dot(self._rise, self._rise), 1e-9)), 0, 1)
            self._pose = self._rest + self._height * self._rise
        self._weight, self._since = weight, since
        self._slope = 0.0 if self._limp or self._balances else max(self._height, LOW) / BRACE

    def resume(self, now: float) -> None:
        """Fresh commands come again."""
        if self.braced:
            self.braced, weight = False, self._weight_at(now)
            seconds = within(now - self._since, LONGEST_STEP, RESUME)
            self._weight, self._since, self._slope = weight, now, -weight / seconds

    def lower(self, now: float) -> None:
        """Go down to the rest pose, and let go there. There is no way back."""
        if not self.lowering:
            self.brace(now)
            self.lowering, self._asked = True, now

    @property
    def down(self) -> bool:
        """Whether the descent is over, and the safe state is due."""
        at_once = self._limp or self._balances
        return self.lowering and (at_once or self._lowered >= self._descent + RELEASE)

    def advance(self, now: float) -> None:
        """Let a descent go on. Call it whenever the motors get a command."""
        if self.lowering:
            self._lowered += min(now - self._asked, LONGEST_STEP)
            self._asked = now

    def command(self, now: float) -> JointCommand:
        if not (weight := self._weight_at(now)):
            return self._last
        last, share = self._last, min(self._lowered / self._descent, 1)
        pose = self._pose + share * share * (3 - 2 * share) * (self._rest - self._pose)
        stiffness = within(1 - (self._lowered - self._descent) / RELEASE, 0, 1)
        # Motors know no limit, so a joint that was allowed no torque gets no stiffness either.
        kp, zeros = stiffness * self._kp * (last.limit > 0), np.zeros_like(pose)
        held = np.array([pose, zeros, zeros, kp, self._kd])
        position, velocity, effort, kp, kd = (1 - weight) * last.table()[:5] + weight * held
        if self.braced:  # However slowly low legs take the pose, no wheel is driven on.
            left = min(max(1 - (now - self._since) / BRACE, 0), 1 - weight)
            velocity = np.where(self._wheels, left * last.velocity, velocity)
            effort = np.where(self._wheels, left * last.effort, effort)
        return JointCommand(position, velocity, effort, kp, kd, last.limit)

    @property
    def _descent(self) -> float:
        return DESCENT * max(self._height, LOW)

    def _weight_at(self, now: float) -> float:
        return within(self._weight + self._slope * (now - self._since), 0, 1)
