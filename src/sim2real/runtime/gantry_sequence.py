"""The lifecycle of a biped. It starts and ends on a rope, and off it only a policy keeps it up."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.robot.soles import HOISTED, Bearing, Soles
from sim2real.robot.state import Array, JointCommand, RobotState
from sim2real.runtime.legged_sequence import SETTLE, LeggedSequence
from sim2real.runtime.lifecycle import Move
from sim2real.runtime.sequence import HAND_OVER, blend

WEIGHING = 0.4  # s over which the legs' torques are averaged
LOWERED = 0.65  # share of the weight on the feet
ASTRAY = 0.3  # rad from its target, which is more than a loaded joint sags
HOISTING = 5.0  # s, which is the least that a person needs to take up the rope
RELEASE = 1.0  # s in which a hanging robot goes limp
GROUNDED = "Its feet were on the floor as it took its pose. Hoist it, and stand again."
_WEIGHED = (Phase.STANDING_UP, Phase.STANDING, Phase.SITTING_DOWN)
_UNKNOWN = Bearing(math.nan, math.nan)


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
        self._samples: deque[Bearing] = deque(maxlen=max(1, round(WEIGHING / self.period)))
        self._last: JointCommand | None = None
        self._balancing = self._awaiting = self._grounded = False

    @property
    def obstacle(self) -> str:
        if not self._balancing:
            if self.phase is not Phase.STANDING or not self._weighed:
                return "The robot has not reached its pose yet. Wait, and lower it onto its feet."
            astray = np.abs(self._state.joint_positions - self._stand_pose) / self._profile.lever
            if not astray.max() < ASTRAY:
                return (
                    f"{self._profile.joints[astray.argmax()]} is {astray.max():.2f} rad from its "
                    "pose. Free it, or check that its motor works."
                )
        elif not self._weighed:
            return ""
        least, most = self._bearing()
        if least >= LOWERED:
            return ""
        if most - least > 1 - LOWERED:
            return "Straight knees hide what the feet bear. Use a policy whose pose bends them."
        return (
            f"The feet bear {max(least, 0):.0%} of the robot's weight. Lower it until its "
            f"feet bear over {LOWERED:.0%}."
        )

    @property
    def awaits(self) -> str:
        if self.phase is Phase.SITTING_DOWN and (self._balancing or self._awaiting):
            seconds = self._profile.sit_timeout
            return f"It goes limp once it hangs, or after {seconds:g} s. Take up the rope."
        if self.phase is Phase.PASSIVE and self._grounded:
            return GROUNDED
        if self.phase is Phase.STANDING:
            return self.obstacle or "It is on its feet. Step back before policy/start."
        return super().awaits

    def start(self) -> None:
        """Never later than it was asked: someone's hands are on a robot that is being lowered."""
        if self.armed and self._wanted is Phase.STANDING and (obstacle := self.obstacle):
            raise Refusal(obstacle)
        if self._grounded and self._wanted is Phase.PASSIVE:
            raise Refusal(GROUNDED)
        super().start()

    def step(self, state: RobotState, now: float) -> JointCommand | None:
        if (last := self._last) and self.phase in _WEIGHED:
            q, most = state.joint_positions, self._power * last.limit
            torque = np.clip(last.torque(q, state.joint_velocities), -most, most)
            sound = np.isfinite(torque).all()
            self._samples.append(self._soles.bearing(q, torque) if sound else _UNKNOWN)
        else:
            self._samples.clear()
        self._last = super().step(state, now)
        return self._last

    @property
    def _weighed(self) -> bool:
        return len(self._samples) == self._samples.maxlen

    def _bearing(self) -> Bearing:
        return Bearing(*np.mean(self._samples, axis=0)) if self._weighed else _UNKNOWN

    def _play(self) -> Iterator[JointCommand]:
        while True:
            yield from self._idle()
            pose = yield from self._take_pose()
            if self._wanted is not Phase.PASSIVE:
                pose = yield from self._stay_up(pose)
            self.phase = Phase.SITTING_DOWN
            for share in self._ramp(RELEASE):
                yield blend(self._hold(pose), self._passive(), share)
            if self._grounded:
                self.sit()  # A stand that came meanwhile was not given to a hoisted robot.

    def _take_pose(self) -> Move:
        """Bent legs that reach the floor would jack the robot up, with nothing to balance it.

        Straighter ones cannot, and in those a little friction looks like a load.
        """
        self.phase, self._grounded = Phase.STANDING_UP, False
        pose = start = self._state.joint_positions
        bent = self._reach(start) < self._reach(self._stand_pose)
        for share in self._ramp(self._profile.keys.standing.seconds):
            if bent and self._bearing().least > HOISTED:
                self._grounded = True
                self.sit()
            if self._wanted is Phase.PASSIVE:
                break
            pose = start + share * (self._stand_pose - start)
            yield self._hold(pose)
        return pose

    def _reach(self, pose: Array) -> float:
        return float(np.linalg.norm(self._profile.legs.motion(pose).positions, axis=1).min())

    def _stay_up(self, pose: Array) -> Move:
        """Until it is to sit, and hangs. Stiff legs do not balance, but are better than none."""
        seconds = self._profile.keys.standing.seconds
        while self._wanted is not Phase.PASSIVE or not self._bearing().most < HOISTED:
            self._awaiting = self._wanted is Phase.PASSIVE
            if self._wanted is Phase.RUNNING:
                pose = yield from self._balance(pose)
            elif not self._awaiting and (self._switching or not self._is_posed(pose)):
                self._activate(self.selected)
                pose = yield from self._glide(Phase.STANDING_UP, pose, self._stand_pose, seconds)
            else:
                self.phase = Phase.SITTING_DOWN if self._awaiting else Phase.STANDING
                yield self._hold(pose)
        self._awaiting = False
        return pose

    def _is_posed(self, pose: Array) -> bool:
        return bool(np.abs(pose - self._stand_pose).max() < 1e-6)

    def _balance(self, pose: Array) -> Move:
        """Until the robot has halted and hangs. Returns the pose that it then holds."""
        self._balancing = True
        command = yield from self._take_over(pose)
        while True:
            yield from self._walk(command)
            self.phase = Phase.STOPPING
            while self.goals.goal.any():
                yield self._act(halt=True)
            for _ in self._ramp(SETTLE):
                yield (command := self._act(halt=True))
            while self._wanted is not Phase.RUNNING and not self._bearing().most < HOISTED:
                sitting = self._wanted is Phase.PASSIVE
                self.phase = Phase.SITTING_DOWN if sitting else Phase.STANDING
                yield (command := self._act(halt=True))
            if self._wanted is not Phase.RUNNING:
                break
            self.phase = Phase.RUNNING
        self._balancing, pose = False, self._stand_pose
        for share in self._ramp(HAND_OVER):
            yield blend(command, self._hold(pose), share)
        return pose
