"""The lifecycle of a biped. It starts and ends on a rope, and off it only a policy keeps it up."""

import math
from collections import deque
from collections.abc import Generator, Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.robot.soles import HOISTED, Soles
from sim2real.robot.state import Array, JointCommand, RobotState
from sim2real.runtime.legged_sequence import SETTLE, LeggedSequence
from sim2real.runtime.sequence import HAND_OVER, blend

WEIGHING = 0.4  # s over which the legs' torques are averaged
LOWERED = 0.65  # share of the weight on the feet
ASTRAY = 0.3  # rad from its target, which is more than a loaded joint sags
HOISTING = 5.0  # s, which is the least that a person needs to take up the rope
RELEASE = 1.0  # s in which a hanging robot goes limp


class GantrySequence(LeggedSequence):
    """It weighs the robot by the torques that it has asked for, so it needs no other sensor."""

    @staticmethod
    def seconds_to_sit(profile: Profile) -> float:
        keys = profile.keys.limits
        braking = max(np.divide(keys.goal, keys.goal_acceleration))
        return float(braking + SETTLE + HOISTING + HAND_OVER + RELEASE)

    def set_armed(self, armed: bool) -> None:
        super().set_armed(armed)
        self._soles = Soles(self._profile)
        self._samples: deque[float] = deque(maxlen=max(1, round(WEIGHING / self.period)))
        self._last: JointCommand | None = None
        self._balancing = self._awaiting = False

    @property
    def obstacle(self) -> str:
        if self._balancing:
            return ""
        if self.phase is not Phase.STANDING or not self._weighed:
            return "The robot has not reached its pose yet. Wait, and lower it onto its feet."
        astray = np.abs(self._state.joint_positions - self._stand_pose) / self._profile.lever
        if not astray.max() < ASTRAY:
            return (
                f"{self._profile.joints[astray.argmax()]} is {astray.max():.2f} rad from its pose. "
                "Free it, or check that its motor works."
            )
        if not (bearing := self._bearing()) >= LOWERED:
            return (
                f"The feet bear {max(bearing, 0):.0%} of the robot's weight. Lower it until they "
                f"bear over {LOWERED:.0%}."
            )
        return ""

    @property
    def awaits(self) -> str:
        if self.phase is Phase.SITTING_DOWN and (self._balancing or self._awaiting):
            return "It stays on its feet until it is hoisted. Take up the rope."
        return self.obstacle if self.phase is Phase.STANDING else ""

    def start(self) -> None:
        """Never later than it was asked: someone's hands are on a robot that is being lowered."""
        if self.armed and self._wanted is Phase.STANDING and (obstacle := self.obstacle):
            raise Refusal(obstacle)
        super().start()

    def step(self, state: RobotState, now: float) -> JointCommand | None:
        if (last := self._last) and self.phase in (Phase.STANDING, Phase.SITTING_DOWN):
            q, most = state.joint_positions, self._power * last.limit
            torque = np.clip(last.torque(q, state.joint_velocities), -most, most)
            sound = np.isfinite(torque).all()
            self._samples.append(self._soles.bearing(q, torque).most if sound else math.nan)
        else:
            self._samples.clear()
        self._last = super().step(state, now)
        return self._last

    @property
    def _weighed(self) -> bool:
        return len(self._samples) == self._samples.maxlen

    def _bearing(self) -> float:
        """The share of the weight that may be on the feet. It is NaN while that is not known."""
        return sum(self._samples) / len(self._samples) if self._weighed else math.nan

    def _play(self) -> Iterator[JointCommand]:
        seconds = self._profile.keys.standing.seconds
        while True:
            yield from self._idle()
            pose = self._state.joint_positions
            pose = yield from self._glide(Phase.STANDING_UP, pose, self._stand_pose, seconds)
            while self._wanted is not Phase.PASSIVE:
                if self._wanted is Phase.RUNNING:
                    pose = yield from self._balance(pose)
                elif self._switching:
                    self._activate(self.selected)
                    end = self._stand_pose
                    pose = yield from self._glide(Phase.STANDING_UP, pose, end, seconds)
                else:
                    self.phase = Phase.STANDING
                    yield self._hold(pose)
            lowered, self.phase = self.phase is not Phase.STANDING_UP, Phase.SITTING_DOWN
            # A pose does not balance, but stiff legs are better than none until the rope is taut.
            while lowered and not self._bearing() < HOISTED:
                self._awaiting = True
                yield self._hold(pose)
            self._awaiting = False
            for share in self._ramp(RELEASE):
                yield blend(self._hold(pose), self._passive(), share)

    def _balance(self, pose: Array) -> Generator[JointCommand, None, Array]:
        """Until the robot has halted and hangs. Returns the pose that it then holds."""
        self._balancing = True
        command = yield from self._take_over(pose)
        while self._wanted is Phase.RUNNING:
            self.phase = Phase.RUNNING
            yield from self._walk(command)
            self.phase = Phase.STOPPING
            while self.goals.goal.any():
                yield self._act(halt=True)
            for _ in self._ramp(SETTLE):
                yield (command := self._act(halt=True))
            while self._wanted is not Phase.RUNNING and not self._bearing() < HOISTED:
                sitting = self._wanted is Phase.PASSIVE
                self.phase = Phase.SITTING_DOWN if sitting else Phase.STANDING
                yield (command := self._act(halt=True))
        self._balancing, pose = False, self._stand_pose
        for share in self._ramp(HAND_OVER):
            yield blend(command, self._hold(pose), share)
        return pose
