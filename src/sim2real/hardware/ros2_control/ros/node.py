"""The node for a robot behind ros2_control. The decisions are in the package above."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.srv import GetParameters
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from sim2real.errors import NotReady, Refusal
from sim2real.hardware.ros2_control.admittance import AdmittingArm
from sim2real.hardware.ros2_control.arm import Ros2ControlArm
from sim2real.hardware.ros2_control.driver import ControllerFacts, Ros2Control
from sim2real.hardware.ros2_control.ros.controller_manager import ACTIVE, ControllerManager
from sim2real.hardware.ros2_control.ros.names import controller_of, resolve
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes import cdr, topics
from sim2real.nodes.backend_node import BackendNode
from sim2real.nodes.settings import like
from sim2real.nodes.stack_node import OK, WARN, Status

WRITE_PERIOD = 0.01  # s: the safe state goes out this often even if nothing comes in
LOOK_PERIOD = 0.1  # s between looks at who else is on the topics
ANSWER_TIMEOUT = 3.0  # s for the controller to be discovered, and to answer

ANY_PUBLISHER = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Best effort and volatile match whatever the robot offers."""


class _ForwardController:
    def __init__(self, node: Node, topic: str, imu_topic: str):
        self._node, self._topic = node, topic
        self.publisher = node.create_publisher(Float64MultiArray, self._topic, 1)
        self._client = node.create_client(GetParameters, f"{controller_of(topic)}/get_parameters")
        self._ours = [node.resolve_topic_name(t.name) for t in (topics.JOINT_STATES, topics.IMU)]
        self._imu, self._manager = imu_topic, ControllerManager(node, controller_of(topic))
        self._hazards: dict[str, str] = {}
        self.sent = 0

    def send(self, values: list[float]) -> None:
        self.sent += 1
        self.publisher.publish(Float64MultiArray(data=values))

    def ask(self) -> ControllerFacts:
        """On the arming thread, while the executor delivers the answers."""
        if not _wait(self.publisher.get_subscription_count):
            raise Refusal(f"Nothing listens on {self._topic}. Activate the controller.")
        manager = self._manager
        if manager.exists() and not _wait(lambda: manager.state):
            raise Refusal(
                f"{manager.name} does not tell whether {manager.controller} is active. Check "
                "command_topic. On Humble, install ros-humble-controller-manager-msgs here."
            )
        if inactive := self._inactivity():
            raise NotReady(f"Cannot arm: {inactive}.")
        if not _wait(self._client.service_is_ready):
            return ControllerFacts()
        # One at a time, because rclcpp answers nothing if any one name is unknown.
        joints, interface = self._parameter("joints"), self._parameter("interface_name")
        return ControllerFacts(
            tuple(joints.string_array_value) if joints else (),
            interface.string_value if interface else "",
            self._numbers("servo_kp"),
            self._numbers("servo_kd"),
        )

    def hazards(self) -> dict[str, str]:
        return self._hazards

    def look(self) -> None:
        found = {}
        if not self.publisher.get_subscription_count():
            found["no_controller"] = f"nothing listens on {self._topic}"
        elif inactive := self._inactivity():
            found["no_controller"] = inactive
        for topic in (*self._ours, self._imu, self._topic):
            if self._node.count_publishers(topic) > 1:
                fix = "give sim2real a namespace of its own" if topic in self._ours else "stop it"
                found["second_publisher"] = f"another node publishes {topic}: {fix}"
        self._hazards = found

    def _inactivity(self) -> str:
        name, state = self._manager.controller, self._manager.state
        if state in ("", ACTIVE):
            return ""
        return f"{name} is {state}. Run `ros2 control set_controller_state {name} active`"

    def _numbers(self, name: str) -> tuple[float, ...]:
        value = self._parameter(name)
        given = parameter_value_to_python(value) if value else None
        try:
            return () if given is None else tuple(like([0.0], given))
        except ValueError as error:
            raise Refusal(f"The controller's {name}: {error}.") from None

    def _parameter(self, name: str) -> Any:
        answer = self._client.call_async(GetParameters.Request(names=[name]))
        if not _wait(answer.done):
            self._client.remove_pending_request(answer)
            raise NotReady(f"Cannot arm: {self._client.srv_name} does not answer. Try again.")
        return next(iter(answer.result().values), None)


def _wait(done: Callable[[], object]) -> bool:
    deadline = time.monotonic() + ANSWER_TIMEOUT
    while not done() and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(done())


class Ros2ControlNode(BackendNode):
    backend: Ros2Control

    def __init__(self) -> None:
        super().__init__("hardware_driver")
        wiring = resolve(Wiring.read(self.setting, self.profile), self.get_namespace())
        self._controllers = controllers = [
            _ForwardController(self, topic, wiring.imu_topic) for topic in wiring.command_topics
        ]
        if self.profile.compliance:
            self.backend = arm = AdmittingArm(self.profile, self.limits, wiring, controllers)
            hear = cdr.reading(cdr.read_wrench, lambda s: arm.take_wrench(s.frame, s.wrench))
            self.create_subscription(
                WrenchStamped, wiring.wrench_topic, hear, ANY_PUBLISHER, raw=True
            )
        elif self.profile.safe_state == "hold":
            self.backend = Ros2ControlArm(self.profile, self.limits, wiring, controllers)
        else:
            self.backend = Ros2Control(self.profile, self.limits, wiring, controllers[0])
        self._epoch = time.time_ns() - time.monotonic_ns()
        self._written = -math.inf
        for topic in wiring.joint_state_topics:
            on_joints = cdr.reading(cdr.JointReader(), partial(self._on_joints, topic))
            self.create_subscription(JointState, topic, on_joints, ANY_PUBLISHER, raw=True)
        on_imu = cdr.reading(cdr.read_imu, self._on_imu)
        self.create_subscription(Imu, wiring.imu_topic, on_imu, ANY_PUBLISHER, raw=True)
        self._joint_topics, self._stand_ins = wiring.joint_state_topics, ""
        self._look()
        self.create_timer(LOOK_PERIOD, self._look)
        self.create_timer(WRITE_PERIOD, self._write_if_idle)

    def answered(self, stamp: int) -> None:
        self._write()

    def status(self) -> Status:
        status = super().status()
        own = {
            "engaged": self.backend.engaged,
            "sent_commands": self._controllers[0].sent,
            "state_rate": round(self.backend.sources.rate() or 0),
        }
        if status.level == OK and self._stand_ins:
            status = replace(status, level=WARN, message=self._stand_ins)
        return replace(status, values=status.values | own)

    def close(self) -> None:
        super().close()
        with contextlib.suppress(NotImplementedError):  # Not every middleware can tell.
            for controller in self._controllers:
                controller.publisher.wait_for_all_acked(Duration(seconds=0.5))

    def _stamp(self, message: cdr.Joints | cdr.ImuSample) -> int:
        """A message without a stamp gets its time of arrival, on a clock that is never set."""
        return message.stamp or self._epoch + time.monotonic_ns()

    def _look(self) -> None:
        for controller in self._controllers:
            controller.look()
        counts = {topic: self.count_publishers(topic) for topic in self._joint_topics}
        self.backend.publishers.count(counts, self.now())
        before, self._stand_ins = self._stand_ins, self.backend.sources.stand_ins()
        if self._stand_ins not in ("", before):
            self.get_logger().warning(f"On this robot, {self._stand_ins}.")

    def _on_joints(self, topic: str, message: cdr.Joints) -> None:
        if len(message.position) == len(message.name):  # Any other is named as malformed.
            self.backend.publishers.hear(topic, message.name, self.now())
        columns = message.position.tolist(), message.velocity.tolist(), message.effort.tolist()
        if self.backend.take_joints(message.name, columns, self._stamp(message)):
            self._write()
            if reading := self.backend.read():
                self.publish_reading(reading)

    def _on_imu(self, message: cdr.ImuSample) -> None:
        imu = message.imu
        if not message.has_accelerometer:
            imu = replace(imu, linear_acceleration=np.zeros(3))
        if not message.has_gyro:  # The monitor refuses to do without.
            imu = replace(imu, angular_velocity=np.full(3, np.nan))
        self.backend.sources.take_imu(imu, self._stamp(message), self.now())

    def _write(self) -> None:
        self._written = now = self.now()
        if self.backend.engaged:
            self.backend.write(self.gate.command(now))

    def _write_if_idle(self) -> None:
        if self.now() - self._written > WRITE_PERIOD / 2:
            self._write()
            self.report_hazards()
