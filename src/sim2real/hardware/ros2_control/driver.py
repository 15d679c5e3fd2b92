"""The backend: readings from the robot's messages, and one number a joint for its controller."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.sources import RATE_WINDOW, Sources
from sim2real.hardware.ros2_control.wiring import EFFORT, Wiring, require_same_joints
from sim2real.robot.backend import Backend
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety import validity
from sim2real.safety.limits import Limits
from sim2real.safety.torque import limit_torque

SLOWEST = 0.9  # share of the profile's state rate: the policy counts states to keep its period


@dataclass(frozen=True)
class ControllerFacts:
    """The controller's own parameters. Each is empty if it does not tell."""

    joints: tuple[str, ...] = ()
    interface: str = ""


class Controller(Protocol):
    """The way to the robot's forward command controller."""

    def send(self, values: list[float]) -> None: ...

    def ask(self) -> ControllerFacts:
        """May take seconds. Raises a Refusal if nothing listens for commands."""

    def hazards(self) -> dict[str, str]: ...


class Ros2Control(Backend):
    """Feed `sources` and `take_joints` with the robot's messages."""

    def __init__(
        self,
        profile: Profile,
        limits: Limits,
        wiring: Wiring,
        controller: Controller,
        clock: Callable[[], float] = time.monotonic,
    ):
        self._profile, self._limits, self._wiring = profile, limits, wiring
        self._controller, self._clock = controller, clock
        self.sources = Sources(profile)
        self._state: tuple[Array, Array] | None = None  # the last believable one
        self._believable = self._complete = False
        self._order: list[int] | None = None

    @property
    def engaged(self) -> bool:
        return self._order is not None

    def take_joints(
        self,
        names: Sequence[str],
        columns: tuple[Sequence[float], Sequence[float], Sequence[float]],
        stamp: int,
    ) -> bool:
        """Positions, velocities and efforts. Returns whether they complete a state."""
        if not self.sources.take_joints(names, columns, stamp, self._clock()):
            return False
        state, self._complete = self.sources.joints(), True
        self._believable = not validity.joint_flaw(Reading(stamp, *state), self._profile)
        if self._believable:
            self._state = state
        return True

    def read(self) -> Reading | None:
        complete, self._complete = self._complete, False
        return self.sources.reading(self._clock()) if complete else None

    def write(self, command: JointCommand) -> None:
        if self._order is None or self._state is None:
            return
        if self._believable and not self.sources.joint_hazards(self._clock()):
            self._controller.send(self._values(command, *self._state)[self._order].tolist())
        else:
            self._let_go()

    def engage(self) -> None:
        wiring, wanted = self._wiring, self._profile.keys.state_rate
        facts = self._controller.ask()
        if facts.interface not in ("", wiring.command_interface):
            raise Refusal(
                f"The controller takes {facts.interface} commands, but command_interface is "
                f"{wiring.command_interface}. Correct it, or command_topic."
            )
        joints = facts.joints or wiring.controller_joints
        if not joints:
            raise Refusal(
                f"The controller behind {wiring.command_topic} does not tell the order of its "
                "joints. List them in controller_joints."
            )
        require_same_joints(joints, self._profile, "The controller")
        if wiring.controller_joints not in ((), joints):
            raise Refusal(
                f"controller_joints is not in the controller's own order: {', '.join(joints)}. "
                "Correct it, or leave it empty."
            )
        if (rate := self.sources.rate()) is None:
            raise Refusal(f"Cannot arm yet: the state's rate takes {RATE_WINDOW:g} s to measure.")
        if rate < SLOWEST * wanted:
            raise Refusal(
                f"Whole joint states come at {rate:.0f} Hz, but the profile's state_rate is "
                f"{wanted:g}, so the policy would run slow. Raise the one, or lower the other."
            )
        self._order = [self._profile.joints.index(name) for name in joints]

    def close(self) -> None:
        self._let_go()
        self._order = None

    def hazards(self) -> dict[str, str]:
        found, wiring = self.sources.hazards(self._clock()), self._wiring
        for name, topics in (
            ("stale_state", wiring.joint_state_topics),
            ("stale_imu", [wiring.imu_topic]),
        ):
            if name in found:
                found[name] += f" on {', '.join(topics)}"
        return found | self._controller.hazards()

    def _values(self, command: JointCommand, positions: Array, velocities: Array) -> Array:
        limits, wiring = self._limits, self._wiring
        if wiring.command_interface == EFFORT:
            kd = np.minimum(command.kd, wiring.effort_kd_limit)
            return self._torque(command, kd, positions, velocities)
        if wiring.servo is None:
            target = limit_torque(command, positions, velocities, limits).position
            target = np.where(command.kp * command.limit > 0, target, positions)
        else:
            kp, kd = wiring.servo
            torque = self._torque(command, kd, positions, velocities)
            target = positions + (torque + kd * velocities) / kp
        # A joint that lies outside its range is not pulled in, since that would be motion.
        lower, upper = np.minimum(limits.lower, positions), np.maximum(limits.upper, positions)
        return np.minimum(np.maximum(target, lower), upper)

    def _torque(self, command: JointCommand, kd: Array, q: Array, dq: Array) -> Array:
        """The command's torque with this damping: more would come late through ROS, and shake."""
        allowed = limit_torque(command, q, dq, self._limits).torque(q, dq)
        if (kd == command.kd).all():
            return allowed
        wanted = limit_torque(replace(command, kd=kd), q, dq, self._limits).torque(q, dq)
        # Less damping may brake less, but must never drive a joint harder than the monitor let it.
        ahead = np.sign(dq)
        excess = wanted * ahead - np.maximum(allowed * ahead, 0.0)
        return wanted - ahead * np.maximum(excess, 0.0)

    def _let_go(self) -> None:
        """What is safe to hold for ever. Damping against an old velocity is a constant push."""
        if self._order is not None and self._state is not None:
            effort = self._wiring.command_interface == EFFORT
            values = np.zeros(len(self._order)) if effort else self._state[0][self._order]
            self._controller.send(values.tolist())
