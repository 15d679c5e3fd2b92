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
from sim2real.safety.limits import Limits
from sim2real.safety.servo_limiter import JOINT_PACE

SMOOTHING = 0.02  # s in which what is sent closes most of the way to a new target
LONGEST_STEP = 0.012  # s of motion in one message, however late it is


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
        self._rows: list[Array] = []  # for each controller, (its joints, joints + 1)

    def read(self) -> Reading | None:
        """Without efforts, which a UR gives in amperes."""
        complete, self._complete = self._complete, False
        reading = self.sources.reading(self._clock()) if complete else None
        return reading and replace(reading, joint_efforts=None)

    def write(self, command: JointCommand) -> None:
        now = self._clock()
        seconds, self._written = min(now - self._written, LONGEST_STEP), now
        if "no_controller" in self._controller_hazards():
            # It may be moved before ours is back, as after a protective stop. Only arming resumes.
            self._order = self._sent = None
        if self._order is None or self._state is None or not command.kp.any():
            return
        blind = self.sources.age(now) > self._profile.keys.hazards.state_timeout
        if blind or not self._believable or self.sources.frozen():
            return  # It keeps the last target.
        if (sent := self._sent) is None:  # Sent its own pose, a servo that sags would sink.
            sent, seconds = self._state[0] + self._profile.sag(self._state[0]), 0.0
        step = (command.position - sent) * seconds / (SMOOTHING + seconds)
        over = np.abs(step) / np.maximum(self._rates * seconds, 1e-12)
        grips = self._profile.grips
        self._sent = sent + step / np.maximum(np.where(grips, over, over[~grips].max()), 1)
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
        """The last target stays, and with it a grip."""
        self._order = self._sent = None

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
