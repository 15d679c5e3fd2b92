"""The base of every node: parameters, diagnostics, the monitor's mode, and when to exit."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import Trigger

from sim2real.errors import Refusal
from sim2real.hardware.priority import NODE
from sim2real.nodes import cdr, network, topics
from sim2real.nodes.messages import diagnosis
from sim2real.nodes.settings import like, load_settings, settings_of
from sim2real.resources import DEFAULT_ROBOT
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
DIAGNOSTICS_PERIOD = 0.5
PATIENCE = 5.0  # s of wall time for which a dry run waits for a slow node
LEAVE_TIMEOUT = 20.0  # s of wall time for the robot to sit down, beyond the profile's sit_timeout
LINGER = 0.3  # s after the robot is safe, in which the last messages are answered

T = TypeVar("T")

Reply = Callable[[bool, str], None]
"""Answers a service call: whether it succeeded, and a message."""


@dataclass(frozen=True)
class Status:
    level: bytes = OK
    message: str = "running"
    values: dict[str, Any] = field(default_factory=dict)


class StackNode(Node):
    in_control_loop = True
    """Whether the robot depends on this node, and must therefore sit down when it leaves."""
    priority: int | None = NODE
    """Its real-time priority beside a robot, if it is to have one."""

    def __init__(self, name: str):
        with network.confined_sockets():
            super().__init__(name)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._defaults = settings_of(load_settings(), name)
        self.profile = Profile.load(self.setting("robot", DEFAULT_ROBOT))
        self.limits = (
            Limits.of(self.profile)
            .tightened(
                torque=self.setting("torque_limit"),
                speed=self.setting("speed_limit"),
                goal=self.setting("goal_limit"),
            )
            .at_power(self.setting("power", 1.0))
        )
        chosen = self.setting("frame_prefix"), self.setting("odom_frame")
        self.frames = FrameNames.of(self.profile, self.get_namespace(), *chosen)
        self.simulated: bool = self.setting("simulated", False)
        self.launcher: int = self.setting("launcher", 0)
        self.exit_status = 0
        self.mode: Mode | None = None
        """The safety monitor's, once it has been heard."""
        self._leaving_since = self._safe_since = math.inf
        self._urgent = False
        self._sit_reply: Any = None
        self._sit = self.create_client(Trigger, "safety/sit")
        self._stop = self.create_client(Trigger, "safety/stop")
        self._diagnostics = self.advertise(topics.DIAGNOSTICS)
        self._diagnosed = -math.inf
        self.listen(topics.SAFETY_MODE, self._on_mode)

    def setting(self, name: str, default: Any = None) -> Any:
        """A parameter, fixed at start-up. Its default is config/nodes.yaml's unless given."""
        default = self._defaults[name] if default is None else default
        if not self.has_parameter(name):
            fixed = ParameterDescriptor(read_only=True, dynamic_typing=True)
            self.declare_parameter(name, default, fixed)
        try:
            return like(default, self.get_parameter(name).value)
        except ValueError as error:
            raise Refusal(f"The parameter {name} of {self.get_name()}: {error}.") from None

    def create_timer(self, *arguments: Any, **options: Any) -> Any:
        """On the steady clock, so that setting the computer's time stalls nothing."""
        return super().create_timer(*arguments, **{"clock": self._steady, **options})

    def advertise(self, topic: topics.Topic, depth: int = 200) -> Any:
        return self.create_publisher(topic.type, topic.name, topic.qos(depth, listening=False))

    def listen(
        self, topic: topics.Topic, callback: Callable[[Any], None], depth: int = 50, **options: Any
    ) -> Any:
        qos = topic.qos(depth, listening=True)
        return self.create_subscription(topic.type, topic.name, callback, qos, **options)

    def listen_fast(
        self, topic: topics.Topic, read: Callable[[bytes], T], callback: Callable[[T], None]
    ) -> Any:
        """Listen with one of `cdr`'s readers in place of rclpy's message objects."""
        return self.listen(topic, cdr.reading(read, callback), raw=True)

    def serve(self, name: str, action: Callable[[], str | None]) -> None:
        """Offer a Trigger service. It fails with the message of any Refusal that is raised."""
        self.serve_later(name, lambda reply: reply(True, action() or ""))

    def serve_later(self, name: str, begin: Callable[[Reply], None]) -> None:
        """Offer a Trigger service whose `reply` may be called after `begin` has returned."""
        service: Any = self.create_service(Trigger, name, lambda _, response: response)
        send = service.send_response

        # The events executor runs no coroutines, so the response is held back as it is sent.
        def hold(_: Any, header: Any) -> None:
            def reply(success: bool, message: str) -> None:
                send(Trigger.Response(success=success, message=message), header)

            try:
                begin(reply)
            except Refusal as refusal:
                reply(False, str(refusal))

        service.send_response = hold

    def status(self) -> Status:
        return Status()

    def diagnose(self) -> None:
        """Publish `status` now."""
        self._diagnosed, status = time.monotonic(), self.status()
        parts = status.level, self.get_name(), status.message, status.values, self.profile.name
        self._diagnostics.publish(diagnosis(time.time_ns(), *parts))

    def mode_changed(self) -> None:
        """Called after `mode` has changed."""

    @property
    def leaving(self) -> bool:
        return self._leaving_since < math.inf

    def leave(self, urgent: bool = False) -> None:
        """Start the ordered shutdown: sit, safe state, close the bag, backend last."""
        if not self.leaving:
            self._leaving_since = time.monotonic()
            self.ask_to_sit()
        if urgent and not self._urgent:
            self._urgent = True
            self.ask_to_stop()

    def ask_to_sit(self) -> None:
        self._sit_reply = self._sit.call_async(Trigger.Request()) if self.in_control_loop else None

    def ask_to_stop(self) -> None:
        self._stop.call_async(Trigger.Request())

    def may_exit(self, safe_for: float) -> bool:
        """Asked while leaving, once the robot has been out of `armed` for `safe_for` seconds."""
        return safe_for >= LINGER

    def housekeep(self) -> bool:
        """Called 50 times a second. Returns whether the process should exit."""
        now = time.monotonic()
        if now - self._diagnosed >= DIAGNOSTICS_PERIOD:
            self.diagnose()
        if not self.leaving:
            return False
        # A dead monitor's last word stays "armed", though the backend has long lowered the robot.
        unanswered = self._sit_reply is not None and not self._sit_reply.done()
        waited = now - self._leaving_since
        moving = self.mode is not None and self.mode.moving
        allowed = PATIENCE if unanswered else self.profile.sit_timeout + LEAVE_TIMEOUT
        if not moving or waited > allowed:
            self._safe_since = min(self._safe_since, now)
        return now >= self._safe_since and self.may_exit(now - self._safe_since)

    def close(self) -> None:
        """Release what the node holds. Called once, also after an error."""

    def _on_mode(self, message: Any) -> None:
        mode = next((mode for mode in Mode if mode.value == message.data), Mode.FAULT)
        if mode is not self.mode:
            self.mode = mode
            self.mode_changed()
