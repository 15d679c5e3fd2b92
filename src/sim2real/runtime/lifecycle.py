"""Passive, stand up, run, sit down: what the operator's services drive, whatever then runs."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, RobotState

PACE = 0.35  # of each speed limit, at the fastest point of a move. The monitor allows 0.45.
NOT_ARMED = "The robot is not armed. Call safety/arm first."
NOT_STANDING = "The robot is not standing. Call policy/stand first."
_TIMES = np.linspace(0, 1, 21)

Move = Generator[JointCommand, None, Array]
"""Returns its last target, which falls short if it is told to sit while standing up."""


def smooth(share: Array | float) -> Array | float:
    """Rises from 0 to 1, and begins and ends at rest."""
    return share * share * (3 - 2 * share)


def move_seconds(profile: Profile, start: Array, end: Array, power: float = 1.0) -> float:
    """For a `smooth` line through the joints' space, in which a position limiter clamps nothing."""
    keys, path = profile.keys, start + np.outer(smooth(_TIMES), end - start)
    speeds = np.minimum(keys.limits.target_rate, profile.allowed.speed)
    longest = (np.abs(np.diff(path, axis=0)) / speeds).max()
    if hand := profile.hand:
        longest = max(hand.travel(path).max() / hand.speed, longest)
    return max(keys.standing.seconds, float(longest / (PACE * _TIMES[1]))) / power


class Lifecycle(ABC):
    """A script with one command for each `period`, in the profile's joint order."""

    def __init__(self, profile: Profile, period: float, power: float):
        self._profile, self.period, self._power = profile, period, power
        self._zeros = np.zeros(len(profile.joints))
        self._state = RobotState(profile.keys.poses.rest, self._zeros)
        self.phase = Phase.PASSIVE
        self.set_armed(False)

    def set_armed(self, armed: bool) -> None:
        """Either way the robot is then passive, with no memory of what it did."""
        self.armed = armed
        self.phase = self._wanted = Phase.PASSIVE
        self._script = self._play()

    @property
    def obstacle(self) -> str:
        """Why `start` would be refused though the robot is to stand, if it would."""
        return ""

    @property
    def awaits(self) -> str:
        """What a person has to do, if anything: how things stand, and a sentence that says it."""
        return ""

    def stand(self) -> None:
        """Stand up, or stop running and stand."""
        self._require_ready()
        self._wanted = Phase.STANDING

    def start(self) -> None:
        """Run, as soon as the robot stands."""
        self._require_ready()
        if self._wanted is Phase.PASSIVE:
            raise Refusal(NOT_STANDING)
        self._wanted = Phase.RUNNING

    def sit(self) -> None:
        """Stop, sit down and go passive."""
        self._wanted = Phase.PASSIVE

    def _require_ready(self) -> None:
        if not self.armed:
            raise Refusal(NOT_ARMED)

    @abstractmethod
    def _play(self) -> Iterator[JointCommand]:
        """From passive, for ever: a command for each step, as `_wanted` says."""

    def _idle(self) -> Iterator[JointCommand]:
        """It asks for damping and no target, which joints that hold answer by keeping the last."""
        while self._wanted is Phase.PASSIVE:
            self.phase = Phase.PASSIVE
            yield self._passive()

    def _glide(self, phase: Phase, start: Array, end: Array, seconds: float) -> Move:
        self.phase, pose = phase, start
        for share in self._ramp(seconds):
            if phase is Phase.STANDING_UP and self._wanted is Phase.PASSIVE:
                break
            pose = start + share * (end - start)
            yield self._hold(pose)
        return pose

    def _unfold(self, end: Array, seconds: float, tucking: float) -> Move:
        """Limp legs splay or droop. So folded ones first take the rest pose, in `tucking` s."""
        pose, rest = (
            self._profile.unwound(self._state.joint_positions),
            self._profile.keys.poses.rest,
        )
        if self._tucks(pose, end):
            pose = yield from self._tuck(pose, rest, tucking)
        return (yield from self._glide(Phase.STANDING_UP, pose, self._upright(end), seconds))

    def _tucks(self, pose: Array, end: Array) -> bool:
        rest = self._profile.keys.poses.rest
        return bool(np.linalg.norm(pose - rest) < np.linalg.norm(pose - end))

    def _tuck(self, pose: Array, rest: Array, seconds: float) -> Move:
        return self._glide(Phase.STANDING_UP, pose, rest, seconds)

    def _upright(self, pose: Array) -> Array:
        """That standing pose, as it suits the ground."""
        return pose

    def _ramp(self, seconds: float) -> Iterator[float]:
        """One share for each step, rising smoothly to 1."""
        steps = max(1, round(seconds / self.period))
        return (float(smooth(step / steps)) for step in range(1, steps + 1))

    def _hold(self, pose: Array) -> JointCommand:
        gains = self._profile.keys.standing
        return self._command(pose, gains.kp, gains.kd)

    def _passive(self) -> JointCommand:
        kd = self._profile.keys.safe_state.kd
        return self._command(self._state.joint_positions, self._zeros, kd)

    def _command(self, pose: Array, kp: Array, kd: Array) -> JointCommand:
        return JointCommand(pose, self._zeros, self._zeros, kp, kd, self._profile.allowed.torque)
