"""The lifecycle of a robot that lies limp, stands up, and may have to get up after a fall."""

import itertools
from collections.abc import Generator, Iterator

import numpy as np

from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.legged_sequence import SETTLE, LeggedSequence
from sim2real.runtime.lifecycle import Move
from sim2real.runtime.ordered import Ordered
from sim2real.runtime.sequence import HAND_OVER, blend
from sim2real.runtime.stance import Footing, plumb

PROPPED = 0.35  # the sine of its lean to one side


class LyingSequence(LeggedSequence):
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

    def _tuck(self, pose: Array, rest: Array, seconds: float) -> Move:
        """Stopped in a step to the side, it can lie propped on its upper legs, whose hips would
        push it over. So all legs fold first, with the hips held, which lets it down.
        """
        if self._profile.feet and abs(rotations.matrix(self._state.orientation)[2, 1]) > PROPPED:
            folded, hips = rest.copy(), self._profile.legs.joints[:, 0]
            folded[hips] = pose[hips]
            pose = yield from self._glide(Phase.STANDING_UP, pose, folded, 2 * seconds)
        return (yield from super()._tuck(pose, rest, seconds))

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
        command = yield from self._take_over(pose)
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
