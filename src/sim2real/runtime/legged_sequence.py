"""What the lifecycles of all legged robots share: handing over to a policy, and between them."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from sim2real.policy.phase import Phase
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.sequence import HAND_OVER, Sequence, blend

SETTLE = 0.4  # s at a zero goal before the policy hands back
# Two gaits that are out of step average to a stumble, so a new policy takes over quickly.
SWITCH = 0.1  # s in which the last command of one policy fades into the commands of the next
DWELL = 0.5  # s for which a policy then keeps the robot, so that it finds its feet
# At speed, a change of gait in mid-stride can trip the robot.
SLOW, SLOWED = 0.5, 0.3  # of the profile's largest goal, and s for which the goal has been in that


class LeggedSequence(Sequence):
    _cued = True  # Choosing a motion is no order to play it.

    @property
    def awaits(self) -> str:
        waits = self.phase is Phase.RUNNING and not self._cued
        return "It holds the motion's first pose. Play it with policy/start." if waits else ""

    def start(self) -> None:
        super().start()
        self._cued = True

    @property
    def _stand_pose(self) -> Array:
        return self.policy.default_pose[self._runner.from_policy]

    def _take_over(self, pose: Array) -> Generator[JointCommand, None, JointCommand]:
        """From holding that pose. Returns the last command."""
        self._runner.reset()
        self.phase, standing = Phase.RUNNING, self._hold(pose)
        for share in self._ramp(HAND_OVER):
            yield (command := blend(standing, self._act(halt=True), share))
        return command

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
                self._cued = not self.policy.contract.motion
                last, dwell = command, round(DWELL / self.period)
                for share in self._ramp(SWITCH):
                    own = self._act(halt=self._wanted is not Phase.RUNNING or not self._cued)
                    # The old command may ask for far more than its own limit has let through.
                    limit = np.minimum(last.limit, own.limit)
                    yield (command := replace(blend(last, own, share), limit=limit))
                continue
            if self.explore:
                self.noise = self.explore()
            yield (command := self._act(halt=leaving or not self._cued))

    def _may_take_over(self, index: int) -> bool:
        if self.policy.contract.motion or self.policies[index].contract.motion:
            return not self.goals.goal.any()
        goal, ends = self.goals.goal, self.policies[index].contract.goal.range
        low, high = np.transpose(ends) if ends else (-np.inf, np.inf)
        inside = (np.minimum(low, 0) <= goal) & (goal <= np.maximum(high, 0))
        return bool((inside & (np.abs(goal) <= self._caps[index])).all())
