"""The lifecycle of an arm, which holds a pose whenever it does not move to another."""

from collections.abc import Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.lifecycle import Move, move_seconds
from sim2real.runtime.sequence import HAND_OVER, Sequence, blend

GRIP = 0.02  # rad by which an object keeps a gripper from its target
ARRIVED = 0.15  # rad from its target, which is more than a loaded servo sags
FAR = 1.6  # rad from both poses, beyond which an industrial arm is to be jogged by a person


class HoldingSequence(Sequence):
    @staticmethod
    def seconds_to_sit(profile: Profile) -> float:
        poses = profile.keys.poses
        back = max(move_seconds(profile, q, poses.stand) for q in profile.sample_poses(50))
        return round(back + move_seconds(profile, poses.stand, poses.rest), 1)

    def select(self, name: str) -> None:
        """A policy starts from the standing pose with open jaws, so it would drop what is held."""
        if self._at_work and name in self.names and name != self.names[self.active]:
            raise Refusal(
                "An arm changes its policy only at a standstill. Call policy/stand first."
            )
        super().select(name)

    @property
    def _at_work(self) -> bool:
        return self.phase is self._wanted is Phase.RUNNING

    def stand(self) -> None:
        """The straight way from afar may sweep the cell, fold the arm or wind up its cables."""
        profile, here = self._profile, self._state.joint_positions
        poses, arm = profile.keys.poses, ~profile.grips / profile.lever
        away, other = (np.abs(here - pose) * arm for pose in (poses.stand, poses.rest))
        if (
            profile.compensates
            and self.phase is Phase.PASSIVE
            and min(away.max(), other.max()) > FAR
        ):
            j = int(away.argmax())
            raise Refusal(
                f"{profile.joints[j]} is at {here[j]:.2f}, far from its {poses.stand[j]:.2f} in "
                "poses.stand. Jog the arm near that pose with its own controls first."
            )
        super().stand()

    def _play(self) -> Iterator[JointCommand]:
        grips, stand = self._profile.grips, self._profile.keys.poses.stand
        while True:
            yield from self._idle()
            pose = yield from self._move(Phase.STANDING_UP, self._held_pose(), stand)
            rest = self._profile.keys.poses.rest.copy()
            while self._wanted is not Phase.PASSIVE:
                if self._switching:
                    self._activate(self.selected)
                elif self._wanted is Phase.STANDING:
                    self.phase = Phase.STANDING
                    yield self._hold(pose)
                elif (pose != stand)[grips].any():  # A policy starts with no grip.
                    pose = yield from self._move(Phase.STANDING_UP, pose, stand)
                    rest = self._profile.keys.poses.rest.copy()
                else:
                    # The policy's last target may lie beyond a wall, but its grip is wanted.
                    last = yield from self._run(stand)
                    pose, end = self._held_pose(), stand.copy()
                    opening = hand.opening if (hand := self._profile.hand) else 1
                    kept = grips & (opening * (pose - last) > GRIP * self._profile.lever)
                    pose[kept] = end[kept] = rest[kept] = last[kept]
                    pose = yield from self._move(Phase.STOPPING, pose, end)
            yield from self._move(Phase.SITTING_DOWN, pose, rest)

    def _run(self, pose: Array) -> Move:
        """Relative targets start where the arm is, and need no blend."""
        if (start := self.policy.contract.start_pose) is not None:
            pose = yield from self._move(Phase.STANDING_UP, pose, start[self._runner.from_policy])
            if self._wanted is not Phase.RUNNING:
                return pose
        self._runner.reset(pose)
        self.phase = Phase.RUNNING
        command = standing = self._hold(pose)
        fade = iter(()) if self.policy.contract.action.relative else self._ramp(HAND_OVER)
        while self._wanted is Phase.RUNNING and not self._switching:
            share = next(fade, None)
            if self.explore and share is None:
                self.noise = self.explore()
            command = self._act(halt=False)
            if share is not None:
                command = blend(standing, command, share)
            yield command
        return command.position

    def _move(self, phase: Phase, start: Array, end: Array) -> Move:
        self.phase, pose = phase, start
        ramp = list(self._ramp(move_seconds(self._profile, start, end, self._power)))
        # A tighter limit than is known here holds the arm back, so it gets as long again to arrive.
        for step, share in enumerate(ramp + [1.0] * len(ramp)):
            away = ((self._state.joint_positions - end) / self._profile.lever)[~self._profile.grips]
            arrived = step >= len(ramp) and np.abs(away).max() < ARRIVED
            if arrived or (phase is Phase.STANDING_UP and self._wanted is Phase.PASSIVE):
                break
            pose = end + (1 - share) * (start - end)
            yield self._hold(pose)
        return pose

    def _held_pose(self) -> Array:
        """The target that keeps an arm where it is. At the measured pose it would sag."""
        profile, pose = self._profile, self._state.joint_positions
        if not np.abs(pose).max() < 100:  # The monitor stops on such a state.
            return profile.keys.poses.stand.copy()
        return pose + profile.sag(pose)
