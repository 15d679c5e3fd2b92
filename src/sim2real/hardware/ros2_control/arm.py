"""The backend for an arm, whose own controllers take positions and carry its weight."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.driver import Controller, Ros2Control
from sim2real.hardware.ros2_control.wiring import Wiring, require_each_joint
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.hold import SETTLE
from sim2real.safety.limits import Limits
from sim2real.safety.servo_limiter import JOINT_PACE

SMOOTHING = 0.02  # s in which what is sent closes most of the way to a new target
HAND_PACE = 0.6  # of the hand's speed: a little more than the monitor allows, to keep up with it
LONGEST_STEP = 0.012  # s of motion in one message, however late it is
START, ASTRAY = 0.004, 0.01  # rad from a stiff arm: of its first target, and of its being moved


class Ros2ControlArm(Ros2Control):
    """A policy's targets come in steps, and an industrial arm takes each message as the place to be
    in its next cycle. So what is sent starts where the arm is, and never jumps.
    """

    def __init__(
        self,
        profile: Profile,
        limits: Limits,
        wiring: Wiring,
        controllers: Sequence[Controller],
        clock: Callable[[], float] = time.monotonic,
    ):
        """`controllers` are those of `wiring.command_topics`."""
        super().__init__(profile, limits, wiring, controllers[0], clock)
        self._controllers, self._written = controllers, 0.0
        self._rates = JOINT_PACE * limits.speed
        self._target = self._nearest = np.zeros(len(profile.joints))
        self._since = 0.0  # when the target last changed
        self._rows: list[Array] = []  # for each controller, (its joints, joints + 1)

    def read(self) -> Reading | None:
        """Without efforts, which a UR gives in amperes."""
        complete, self._complete = self._complete, False
        reading = self.sources.reading(self._clock()) if complete else None
        return reading and replace(reading, joint_efforts=None)

    def write(self, command: JointCommand) -> None:
        now = self._clock()
        seconds, self._written = min(now - self._written, LONGEST_STEP), now
        keys, age = self._profile.keys.hazards, self.sources.age(now)
        lost = "no_controller" in self._controller_hazards()
        if lost or age > keys.state_timeout + keys.ride_out:
            self.close()  # It may be moved meanwhile, as after a protective stop.
        if self._order is None or self._state is None or not command.kp.any():
            return
        if age > keys.state_timeout or not self._believable or self.sources.frozen():
            return  # It keeps the last target.
        profile, q = self._profile, self._state[0]
        away = np.abs(command.position - q) / profile.lever * ~profile.grips * profile.compensates
        if (sent := self._sent) is None:
            if away.max() > START:  # The gate has yet to take the pose that it was jogged to.
                return
            self._since = now
            # Sent its own pose, a servo that sags would sink, and a grip would loosen.
            sent, seconds = np.where(profile.grips, command.position, q + profile.sag(q)), 0.0
        elif self._is_moved(command.position, away, now):
            cause = "the arm moves by itself, so something else has control of it"
            self.sources.events.note("no_controller", cause, now)
            self.close()
            return
        step = self._step(command, sent, seconds)
        over = np.abs(step) / np.maximum(self._rates * seconds, 1e-12)
        most = over[~profile.grips].max()
        if hand := profile.hand:
            (travel,) = hand.travel(np.array([sent, sent + step]))
            most = max(
                most, travel / max(HAND_PACE * hand.speed * self._limits.power * seconds, 1e-12)
            )
        self._sent = sent + step / np.maximum(np.where(profile.grips, over, most), 1)
        for controller, rows in zip(self._controllers, self._rows, strict=True):
            controller.send((rows @ np.append(self._sent, 1)).tolist())

    def engage(self) -> None:
        pairs = zip(self._controllers, self._wiring.command_topics, strict=True)
        listed = [self._joints_of(each.ask(), topic) for each, topic in pairs]
        names = [name for joints in listed for name in joints]
        if self._profile.grips.any() and not set(names) & set(self._gripping()):
            raise Refusal(
                f"No controller takes {', '.join(self._gripping())}. Name the gripper's forward "
                "position controller in gripper_topic, or leave the gripper out of the profile."
            )
        require_each_joint(names, self._profile, "The controller")
        self._require_steady()
        self._rows = [np.array([self._row(name) for name in joints]) for joints in listed]
        self._order = list(range(len(self._profile.joints)))

    def close(self) -> None:
        """The last target stays, and with it a grip. Only arming sends more."""
        self._order = self._sent = None

    def _step(self, command: JointCommand, sent: Array, seconds: float) -> Array:
        return (command.position - sent) * seconds / (SMOOTHING + seconds)

    def _is_moved(self, target: Array, away: Array, now: float) -> bool:
        """Whether it leaves a target that has stayed, and that it had come nearer to."""
        if (target != self._target).any():
            self._target, self._since = target, now
        if now - self._since < SETTLE:
            self._nearest = away
        self._nearest = np.minimum(self._nearest, away)
        return bool((away - self._nearest).max() > ASTRAY)

    def _controller_hazards(self) -> dict[str, str]:
        return {name: why for each in self._controllers for name, why in each.hazards().items()}

    def _gripping(self) -> list[str]:
        return np.compress(self._profile.grips, self._profile.joints).tolist()

    def _row(self, name: str) -> Array:
        """That joint's target is this times the profile's targets and a 1."""
        joints = self._profile.joints
        joint = next(
            b.joint for b in self._profile.description.bodies if b.joint and b.joint.name == name
        )
        return np.append(joint.ratio * (np.array(joints) == joint.motor), joint.offset)
