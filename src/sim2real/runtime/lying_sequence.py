"""The lifecycle of a robot that lies limp, stands up, and may have to get up after a fall."""

import itertools
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.sequence import HAND_OVER, Ordered, Sequence, blend
from sim2real.runtime.stance import Footing, plumb

SETTLE = 0.4  # s at a zero goal before the policy hands back
# Two gaits that are out of step average to a stumble, so a new policy takes over quickly.
SWITCH = 0.1  # s in which the last command of one policy fades into the commands of the next
DWELL = 0.5  # s for which a policy then keeps the robot, so that it finds its feet
# At speed, a change of gait in mid-stride can trip the robot.
SLOW, SLOWED = 0.5, 0.3  # of the profile's largest goal, and s for which the goal has been in that


class LyingSequence(Sequence):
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

    @property
    def _stand_pose(self) -> Array:
        return self.policy.default_pose[self._runner.from_policy]

    def _upright(self, pose: Array) -> Array:
        return plumb(self._profile, pose, self._state.orientation)

    def _play(self) -> Iterator[JointCommand]:
        while True:
            yield from self._idle()
            seconds = self._profile.keys.standing.seconds
            pose = yield from self._unfold(self._stand_pose, seconds, seconds / 3)
            while self._wanted is not Phase.PASSIVE:
                if self._switching:
                    self._activate(self.selected)
                    if (end := self._upright(self._stand_pose)).tolist() != pose.tolist():
                        pose = yield from self._glide(Phase.STANDING_UP, pose, end, seconds)
                elif self._wanted is Phase.RUNNING:
                    if not (yield from self._run(pose)):
                        yield from self._sink()
                        break
                    pose = self._stand_pose
                else:
                    self.phase = Phase.STANDING
                    yield self._hold(pose)
            else:
                yield from self._sit_down(pose)

    def _run(self, pose: Array) -> Generator[JointCommand, None, bool]:
        """Whether it ends in the standing pose. On stairs or a slope that would tip the robot over,
        so there the policy keeps it at a halt until it is to run again or to sit."""
        self._runner.reset()
        self.phase, standing = Phase.RUNNING, self._hold(pose)
        for share in self._ramp(HAND_OVER):
            yield (command := blend(standing, self._act(halt=True), share))
        while True:
            self.phase = Phase.RUNNING
            yield from self._walk(command)
            self.phase, footing = Phase.STOPPING, Footing(self._profile)
            while self.goals.goal.any():
                yield self._act(halt=True)
            for _ in self._ramp(SETTLE):
                footing.add(self._state)
                yield (command := self._act(halt=True))
            if footing.level:
                break
            while self._wanted is Phase.STANDING:
                self.phase = Phase.STANDING
                yield (command := self._act(halt=True))
            if self._wanted is Phase.PASSIVE:
                return False
        for share in self._ramp(HAND_OVER):
            yield blend(self._act(halt=True), self._hold(self._stand_pose), share)
        return True

    def _sink(self) -> Iterator[JointCommand]:
        """Sit down while the policy still balances, as it may stand on only two of its feet."""
        self.phase, keys = Phase.SITTING_DOWN, self._profile.keys
        for share in self._ramp(HAND_OVER + keys.standing.seconds):
            yield blend(self._act(halt=True), self._hold(keys.poses.rest), share)
        yield from self._let_go()

    def _walk(self, command: JointCommand) -> Iterator[JointCommand]:
        """From that command on. A policy brakes until the next may take over."""
        dwell, hurry, slow = 0, 0, SLOW * np.array(self._profile.keys.limits.goal)
        while self._wanted is Phase.RUNNING:
            leaving, dwell = self._switching and dwell <= 0, dwell - 1
            fast = (np.abs(self.goals.goal) > slow).any()
            hurry = round(SLOWED / self.period) if fast else hurry - 1
            if leaving and hurry <= 0 and self._may_take_over(self.selected):
                self._activate(self.selected)
                self._runner.reset()
                last, dwell = command, round(DWELL / self.period)
                for share in self._ramp(SWITCH):
                    own = self._act(halt=self._wanted is not Phase.RUNNING)
                    # The old command may ask for far more than its own limit has let through.
                    limit = np.minimum(last.limit, own.limit)
                    yield (command := replace(blend(last, own, share), limit=limit))
                continue
            if self.explore:
                self.noise = self.explore()
            yield (command := self._act(halt=leaving))

    def _may_take_over(self, index: int) -> bool:
        goal, ends = self.goals.goal, self.policies[index].contract.goal.range
        low, high = np.transpose(ends) if ends else (-np.inf, np.inf)
        inside = (np.minimum(low, 0) <= goal) & (goal <= np.maximum(high, 0))
        return bool((inside & (np.abs(goal) <= self._caps[index])).all())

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
        yield from self._let_go()

    def _let_go(self) -> Iterator[JointCommand]:
        for share in self._ramp(HAND_OVER):
            yield blend(self._hold(self._profile.keys.poses.rest), self._passive(), share)
