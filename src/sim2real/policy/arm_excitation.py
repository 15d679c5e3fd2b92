"""The excitation of an arm on its table. It is never limp, and ends in its rest pose."""

from collections.abc import Generator, Iterator

import numpy as np

from sim2real.policy.excitation import Excitation, centre_pose
from sim2real.policy.moves import PACE, move_seconds
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand


class ArmExcitation(Excitation):
    def __init__(self, profile: Profile, power: float):
        super().__init__(profile)
        self._power = power
        if hand := profile.hand:
            levers = np.linalg.norm(hand.jacobian(centre_pose(profile)), axis=0)
            # About two joints add up at a time. The monitor slows down what is left over.
            speed = PACE * (hand.speed * power)
            self._top_speed = np.minimum(self._top_speed, speed / (2 * levers + 1e-9))

    def _watch_load(self, torque: Array) -> None:
        """The monitor keeps an arm off its table."""

    def _play(self) -> Iterator[JointCommand]:
        while self._wanted is Phase.PASSIVE:
            yield self._hold(self._positions, 0.0)
        centre = centre_pose(self._profile)
        pose = yield from self._move(Phase.STANDING_UP, self._positions, centre)
        yield from self._stand_or_sweep(centre)
        yield from self._move(Phase.SITTING_DOWN, pose, self._profile.keys.poses.rest)
        yield from self._finish()

    def _move(self, phase: Phase, start: Array, end: Array) -> Generator[JointCommand, None, Array]:
        """Returns the last target, which falls short if told to sit while standing up."""
        self.phase, pose = phase, start
        for share in self._ramp(move_seconds(self._profile, start, end, self._power)):
            if phase is Phase.STANDING_UP and self._wanted is Phase.PASSIVE:
                break
            pose = start + share * (end - start)
            yield self._hold(pose)
        return pose

    def _hold(self, pose: Array, share: float = 1.0) -> JointCommand:
        """At a `share` of 0 it asks for no target, and the monitor holds the last."""
        gains, zeros = self._profile.keys.standing, self._zeros
        limit = self._profile.allowed.torque
        return JointCommand(pose, zeros, zeros, share * gains.kp, gains.kd, limit)
