"""The lifecycle of a robot that lies limp, stands up, and may have to get up after a fall."""

import itertools
from collections.abc import Iterator

import numpy as np

from sim2real.policy.goal import Goals
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.sequence import HAND_OVER, Ordered, Sequence, blend

SETTLE = 0.4  # s at a zero goal before the policy hands back


class LyingSequence(Sequence):
    def __init__(
        self, profile: Profile, policy: Policy, goals: Goals, recovery: Policy | None, power: float
    ):
        policy.contract.require_kind("velocity", policy.source)
        super().__init__(profile, policy, goals, recovery, power)
        self._stand_pose = policy.default_pose[self._runner.from_policy]

    @staticmethod
    def seconds_to_sit(profile: Profile) -> float:
        keys = profile.keys
        braking = max(np.divide(keys.limits.goal, keys.limits.goal_acceleration))
        return float(braking + SETTLE + 2 * HAND_OVER + keys.standing.seconds)

    def recover(self) -> None:
        super().recover()
        if self.recovery:
            self._wanted = Phase.RECOVERING
            self._script = itertools.chain(self._get_up(self.recovery), self._script)

    def _play(self) -> Iterator[JointCommand]:
        while True:
            yield from self._idle()
            seconds = self._profile.keys.standing.seconds
            pose = yield from self._unfold(self._stand_pose, seconds, seconds / 3)
            while self._wanted is not Phase.PASSIVE:
                if self._wanted is Phase.RUNNING:
                    yield from self._run()
                else:
                    self.phase = Phase.STANDING
                    yield self._hold(pose)
            yield from self._sit_down(pose)

    def _run(self) -> Iterator[JointCommand]:
        self._runner.reset()
        self.phase = Phase.RUNNING
        standing = self._hold(self._stand_pose)
        for share in self._ramp(HAND_OVER):
            yield blend(standing, self._act(halt=True), share)
        while self._wanted is Phase.RUNNING:
            if self.explore:
                self.noise = self.explore()
            yield self._act(halt=False)
        self.phase = Phase.STOPPING
        while self.goals.goal.any():
            yield self._act(halt=True)
        for _ in self._ramp(SETTLE):
            yield self._act(halt=True)
        for share in self._ramp(HAND_OVER):
            yield blend(self._act(halt=True), standing, share)

    def _get_up(self, recovery: Policy) -> Iterator[JointCommand]:
        ordered, still = Ordered(recovery, self._profile), np.zeros(3)
        ordered.reset()
        self.phase = Phase.RECOVERING
        while self._wanted is Phase.RECOVERING:
            yield JointCommand(*ordered.act(self._state, still))
        lean = np.degrees(rotations.tilt(self._state.orientation))
        if not lean < self._profile.keys.hazards.tilt_degrees / 2:
            return  # Called off while it lies fallen, it cannot sit.
        pose = self._state.joint_positions
        for share in self._ramp(HAND_OVER):
            yield blend(JointCommand(*ordered.act(self._state, still)), self._hold(pose), share)
        yield from self._sit_down(pose)

    def _sit_down(self, pose: Array) -> Iterator[JointCommand]:
        rest, seconds = self._profile.keys.poses.rest, self._profile.keys.standing.seconds
        yield from self._glide(Phase.SITTING_DOWN, pose, rest, seconds)
        for share in self._ramp(HAND_OVER):
            yield blend(self._hold(rest), self._passive(), share)
