"""The backend: readings from the robot's messages, and one number a joint for its controller."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sim2real.errors import NotReady, Refusal
from sim2real.hardware.publishers import Publishers
from sim2real.hardware.ros2_control.sources import RATE_WINDOW, Sources
from sim2real.hardware.ros2_control.wiring import EFFORT, Wiring, require_each_joint, servo_gains
from sim2real.robot import units
from sim2real.robot.backend import Backend
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, JointCommand, Reading
from sim2real.safety import validity
from sim2real.safety.limits import Limits
from sim2real.safety.torque import clipped, limit_torque

SLOWEST = 0.9  # share of the profile's state rate: the policy counts states to keep its period
FRESH = 0.025  # s for which a velocity is believed. Damping against an older one is a push.
CALM = 2.0  # rad/s of every joint, below which a robot's torques are those that carry it
# A motor that reports so many times its limit, for so many seconds, is not the one that we assume.
EXCESS, EXCESS_WINDOW = 1.25, 0.1


@dataclass(frozen=True)
class ControllerFacts:
    """The controller's own parameters. Each is empty if it does not tell."""

    joints: tuple[str, ...] = ()
    interface: str = ""
    servo_kp: tuple[float, ...] = ()
    servo_kd: tuple[float, ...] = ()


class Controller(Protocol):
    """The way to the robot's forward command controller."""

    def send(self, values: list[float]) -> None: ...

    def ask(self) -> ControllerFacts:
        """May take seconds. Raises a Refusal unless an active controller listens."""

    def hazards(self) -> dict[str, str]:
        """`no_controller` says that commands have no effect."""


class Ros2Control(Backend):
    """Feed `sources`, `publishers` and `take_joints` with the robot's messages.

    Servos get no target until a command drives a joint, so a robot that they hold stays up.
    """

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
        self.sources, self.publishers = Sources(profile), Publishers(profile.joints)
        self._servo = wiring.servo
        self._sent: Array | None = None  # None until the robot has been driven
        self._bias: Array | None = None  # of a blind servo's target from the command's
        self._strained = np.full(len(profile.joints), math.inf)  # since when, by the stamps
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
        reading = self.sources.reading(self._clock()) if complete else None
        if reading and reading.joint_efforts is not None and self._sent is not None:
            self._watch_efforts(np.abs(reading.joint_efforts), reading.stamp / NANOSECONDS)
        return reading

    def write(self, command: JointCommand) -> None:
        if self._order is None or self._state is None:
            return
        if "no_controller" in self._controller.hazards():
            self._sent = None  # Another controller may stand it up before ours is back.
            return
        driven = command.kp.any() or command.effort.any() or command.velocity.any()
        if self._sent is None and not driven and self._wiring.command_interface != EFFORT:
            return
        if not self._believable or self.sources.frozen():
            self._let_go()
        elif (age := self.sources.age(self._clock())) > FRESH:
            self._send(self._blind_values(command, age, *self._state))
        else:
            self._bias = None
            self._send(self._values(command, *self._state))

    def engage(self) -> None:
        wiring, facts = self._wiring, self._controller.ask()
        joints = self._joints_of(facts, wiring.command_topic)
        require_each_joint(joints, self._profile, "The controller")
        servo = wiring.servo or servo_gains(
            facts.servo_kp or [0.0], facts.servo_kd or [0.0], self._profile
        )
        if servo is None and wiring.command_interface != EFFORT:
            raise Refusal(
                "The servos' gains are unknown, so no target can be kept within the torque limit. "
                "Set servo_kp and servo_kd in the params file, in N·m/rad and N·m·s/rad."
            )
        self._require_steady()
        self._servo = servo
        self._order = [self._profile.joints.index(name) for name in joints]

    def _joints_of(self, facts: ControllerFacts, topic: str) -> tuple[str, ...]:
        """In the order in which that controller takes them."""
        wiring = self._wiring
        told = wiring.controller_joints if topic == wiring.command_topic else ()
        if facts.interface not in ("", wiring.command_interface):
            raise Refusal(
                f"The controller takes {facts.interface} commands, but command_interface is "
                f"{wiring.command_interface}. Correct it, or command_topic."
            )
        if not (joints := facts.joints or told):
            raise Refusal(
                f"The controller behind {topic} does not tell the order of its "
                "joints. List them in controller_joints."
            )
        if told not in ((), joints):
            raise Refusal(
                f"controller_joints is not in the controller's own order: {', '.join(joints)}. "
                "Correct it, or leave it empty."
            )
        return joints

    def _require_steady(self) -> None:
        wanted = self._profile.keys.state_rate
        if doubt := self.publishers.doubt:
            raise Refusal(f"Not arming, since {doubt}.")
        if (rate := self.sources.rate()) is None:
            raise NotReady(f"Cannot arm yet: the state's rate takes {RATE_WINDOW:g} s to measure.")
        if rate < SLOWEST * wanted:
            raise Refusal(
                f"Whole joint states come at {rate:.0f} Hz, but the profile's state_rate is "
                f"{wanted:g}, so the policy would run slow. Raise the one, or lower the other."
            )

    def close(self) -> None:
        if self._sent is not None:
            self._let_go()
        self._order = self._sent = None

    def hazards(self) -> dict[str, str]:
        found, wiring = self.sources.hazards(self._clock()), self._wiring
        for name, topics in (
            ("stale_state", wiring.joint_state_topics),
            ("stale_imu", [wiring.imu_topic]),
        ):
            if name in found:
                found[name] += f" on {', '.join(topics)}"
        if self.publishers.cause:
            found["second_publisher"] = self.publishers.cause
        return found | self._controller_hazards()

    def _controller_hazards(self) -> dict[str, str]:
        return self._controller.hazards()

    def _values(self, command: JointCommand, positions: Array, velocities: Array) -> Array:
        wiring = self._wiring
        if wiring.command_interface == EFFORT:
            kd = np.minimum(command.kd, wiring.effort_kd_limit)
            return self._torque(command, kd, positions, velocities)
        assert self._servo
        kp, kd = self._servo
        torque = self._torque(command, kd, positions, velocities)
        return self._in_range(positions + (torque + kd * velocities) / kp, positions)

    def _blind_values(self, command: JointCommand, age: float, q: Array, dq: Array) -> Array:
        """From a state that is `age` seconds old."""
        keys, still = self._profile.keys.hazards, np.zeros_like(dq)
        brief = age <= keys.state_timeout + keys.ride_out
        if self._wiring.command_interface == EFFORT:
            # With no loop, a torque can only carry a robot that stands. It would fling a free leg.
            calm = np.abs(self._profile.unwound(dq) / self._profile.lever).max() < CALM
            usable = age <= keys.state_timeout or (brief and calm)
            # Against a wheel that seems to stand, its target velocity would be a constant push.
            return np.where(usable & ~self._profile.wheels, self._values(command, q, still), 0.0)
        if brief or self._sent is None:
            return self._values(command, q, still)
        # The servos close their own loop, so they can follow the way down unseen.
        if self._bias is None:
            self._bias = self._sent - command.position
        return self._in_range(
            np.where(command.kp > 0, command.position + self._bias, self._sent), q
        )

    def _in_range(self, target: Array, q: Array) -> Array:
        """A joint that lies outside its range is not pulled in, since that would be motion."""
        lower, upper = np.minimum(self._limits.lower, q), np.maximum(self._limits.upper, q)
        return clipped(target, lower, upper)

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

    def _watch_efforts(self, efforts: Array, seconds: float) -> None:
        """The limit rests on gains that were only declared, so the robot's own word checks it."""
        limit = self._limits.torque
        over = efforts > EXCESS * limit
        self._strained = np.where(over, np.minimum(self._strained, seconds), math.inf)
        j = int(self._strained.argmin())
        if seconds - self._strained[j] > EXCESS_WINDOW:
            gains = "" if self._wiring.command_interface == EFFORT else "servo_kp, and "
            unit = self._profile.unit(j, units.TORQUE).symbol
            cause = (
                f"{self._profile.joints[j]} reports {efforts[j]:.1f} {unit}, and its limit is "
                f"{limit[j]:.1f}. Check {gains}that the robot's efforts are in {unit}"
            )
            self.sources.events.note("torque_exceeded", cause, self._clock())

    def _let_go(self) -> None:
        """What is safe to hold for ever. Damping against an old velocity is a constant push."""
        assert self._state
        effort = self._wiring.command_interface == EFFORT
        self._send(np.zeros_like(self._state[0]) if effort else self._state[0])

    def _send(self, values: Array) -> None:
        self._sent = values
        self._controller.send(values[self._order].tolist())
