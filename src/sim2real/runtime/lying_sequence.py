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
from sim2real.runtime.propped import folded, is_propped, way_out
from sim2real.runtime.sequence import HAND_OVER, blend
from sim2real.runtime.stance import SLOPING, Footing, plumb

STILL, STILL_FOR, LONGEST_WAIT = 0.02, 0.2, 2.0  # rad; s; s


class LyingSequence(LeggedSequence):
    _propped: bool  # whether it may still lie on its side, as it began to stand up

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

    def _tucks(self, pose: Array, end: Array) -> bool:
        return is_propped(self._profile, self._state.orientation) or super()._tucks(pose, end)

    def _tuck(self, pose: Array, rest: Array, seconds: float) -> Move:
        profile = self._profile
        self._propped = is_propped(profile, self._state.orientation)
        if self._propped:
            pose = yield from self._glide(
                Phase.STANDING_UP, pose, folded(profile, pose), 2 * seconds
            )
            yield from self._come_to_rest(pose)
            for end in way_out(profile, pose, self._state.orientation):
                pose = yield from self._glide(Phase.STANDING_UP, pose, end, 2 * seconds)
        pose = yield from super()._tuck(pose, rest, seconds)
        if self._propped or rotations.tilt(self._state.orientation) > SLOPING:
            yield from self._come_to_rest(pose)
        self._propped &= self._wanted is Phase.PASSIVE
        return pose

    def _come_to_rest(self, pose: Array) -> Iterator[JointCommand]:
        """The lean of a base that still drops would pass for a slope."""
        for _ in range(round(LONGEST_WAIT / STILL_FOR)):
            ups = []
            for command in self._glide(Phase.STANDING_UP, pose, pose, STILL_FOR):
                ups.append(rotations.matrix(self._state.orientation)[2])
                yield command
            if not ups or np.ptp(ups, axis=0).max() < STILL:
                return

    def _upright(self, pose: Array) -> Array:
        return plumb(self._profile, pose, self._state.orientation)

    def _play(self) -> Iterator[JointCommand]:
        while True:
            self._propped = False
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
            else:  # One that is still propped lies already, and the way to `rest` would tip it.
                yield from self._let_go(pose) if self._propped else self._sit_down(pose)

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
        yield from self._let_go(keys.poses.rest)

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
        yield from self._let_go(rest)

    def _let_go(self, pose: Array) -> Iterator[JointCommand]:
        self.phase = Phase.SITTING_DOWN
        for share in self._ramp(HAND_OVER):
            yield blend(self._hold(pose), self._passive(), share)
