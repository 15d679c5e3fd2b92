"""The lifecycle of an arm with a tool: over the hole, one attempt, and straight back out."""

import math

import numpy as np

from sim2real.policy.phase import Phase
from sim2real.robot.contact.part import HOVER, Part
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.attempt import Attempt, Verdict
from sim2real.runtime.hand_runner import HandRunner
from sim2real.runtime.holding_sequence import HoldingSequence
from sim2real.runtime.lifecycle import Move, move_seconds
from sim2real.runtime.ordered import Unfit

PACE = 0.4  # of the hand's speed. The monitor allows 0.45.
TURNING = 0.15  # rad/s
SETTLING, TARING = 0.3, 0.3  # s
CLEAR = 0.02  # m over the highest that a mouth may be, from which on the tool goes sideways
LAG = 0.012  # m by which friction and damping may keep the hand behind its target
PATIENCE = 2.0  # s in which a hand that lags more has to catch up
EASING = 4.0  # 1/s, at which the target of a hand that is held gives way to what binds its tool
EASED = np.array([0.002, 0.002, 0, 0.03, 0.03, 0])  # m and rad by which it may, on each axis
CANCELLED = Verdict("failed", "it was cancelled")


class AssemblingSequence(HoldingSequence):
    runs = HandRunner
    _runner: HandRunner
    verdict = Verdict("idle")
    """Of the last attempt."""

    @staticmethod
    def seconds_to_sit(profile: Profile) -> float:
        """Up and across the whole workspace, at a third of the pace."""
        assert profile.hand
        room, poses = profile.hand.high - profile.hand.low, profile.keys.poses
        back = (room[2] + math.hypot(*room)) / (PACE * profile.hand.speed / 3)
        return round(float(back) + move_seconds(profile, poses.stand, poses.rest), 1)

    @property
    def _part(self) -> Part:
        assert self.policy.contract.part
        return self.policy.contract.part

    @property
    def _at_work(self) -> bool:
        return super()._at_work or self.verdict.state == "under_way"

    def set_armed(self, armed: bool) -> None:
        super().set_armed(armed)
        if self.verdict.state == "under_way":
            self.verdict = Verdict("failed", "the safety monitor stopped the arm")

    def _run(self, pose: Array) -> Move:
        """A goal that comes meanwhile is for the next attempt."""
        runner, self.verdict = self._runner, Verdict("under_way")
        runner.origin[:3, 3] = self.goals.goal
        start, high = self._part.start, max(runner.axes(pose)[2], self._part.error[1] + CLEAR)
        for height in (high, start):
            pose = yield from self._line(Phase.STANDING_UP, pose, np.eye(6)[2] * height)
            if self._wanted is not Phase.RUNNING:  # A start that follows has to approach anew.
                self.verdict = CANCELLED
                return pose
        samples = []
        for step in range(round((SETTLING + TARING) / self.period)):
            yield self._hold(pose)
            if step * self.period >= SETTLING and self._state.wrench is not None:
                samples.append(self._state.wrench)
        runner.bias = np.mean(samples or [runner.bias], axis=0)
        runner.reset(pose)
        attempt = Attempt(self._part, self.period)
        while self._wanted is Phase.RUNNING and self.verdict.state == "under_way":
            self.phase = Phase.RUNNING
            command = self._act(halt=False)
            yield command
            pose, self.verdict = command.position, attempt.judge(runner.seen(self._state))
        if self.verdict.state == "under_way":
            self.verdict = CANCELLED
        if self.verdict.state == "succeeded" and not self._part.thread:
            pose = self._state.joint_positions
            while self._wanted is Phase.RUNNING:  # The peg stays in, for its user to let go of.
                yield self._hold(pose)
        if self._wanted is Phase.RUNNING:
            self._wanted = Phase.STANDING
        return pose

    def _move(self, phase: Phase, start: Array, end: Array) -> Move:
        """From below that pose, first straight up. Any other way would bend a tool that is in."""
        axes, top = self._runner.axes(start), self._runner.axes(end)[2]
        if axes[2] < top - HOVER:
            above = np.where(np.eye(6)[2], top + LAG, axes)
            start = yield from self._line(phase, start, above, easing=True)
        if phase is Phase.STANDING_UP and self._wanted is Phase.PASSIVE:
            return start
        return (yield from super()._move(phase, start, end))

    def _line(self, phase: Phase, pose: Array, end: Array, easing: bool = False) -> Move:
        """To those axes. One of standing up ends early once that is no longer wanted."""
        assert self._profile.hand
        runner, self.phase = self._runner, phase
        start, speed = runner.axes(pose), PACE * self._profile.hand.speed
        seconds = max(
            math.dist(start[:3], end[:3]) / speed, math.dist(start[3:], end[3:]) / TURNING
        )
        steps = math.ceil(seconds / self._power / self.period)
        axes, eased = start, np.zeros(6)
        for step in range(1, steps + 1):
            held, axes, waited = axes, start + (end - start) * step / steps, 0.0
            while math.dist(runner.axes(self._state.joint_positions)[:3], axes[:3]) > LAG:
                if (waited := waited + self.period) > PATIENCE:
                    raise Unfit({"jammed": "something holds the tool or is in its way"})
                if easing:
                    eased = (eased + self._giving_way()).clip(-EASED, EASED)
                    pose = runner.joints(held + eased, pose)
                yield self._hold(pose)
            if phase is Phase.STANDING_UP and self._called_off():
                break
            pose = runner.joints(axes + eased, pose)
            yield self._hold(pose)
        return pose

    def _giving_way(self) -> Array:
        """(6,) for one step. The joints' friction can keep a peg cocked, and so wedged."""
        keys, wrench = self._profile.compliance, self._runner.seen(self._state).wrench
        assert keys
        assert wrench is not None
        return np.asarray(EASING * self.period * wrench / np.repeat(keys.stiffness, 3))

    def _called_off(self) -> bool:
        approaching = self.verdict.state == "under_way"
        return self._wanted is Phase.PASSIVE or (approaching and self._wanted is not Phase.RUNNING)
