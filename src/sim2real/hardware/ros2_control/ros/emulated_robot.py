"""What a joint state broadcaster, an IMU broadcaster and a forward controller would do."""

import math
import time
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.ros.names import controller_of, resolve
from sim2real.hardware.ros2_control.wiring import EFFORT, Wiring
from sim2real.nodes import cdr, messages, network, topics
from sim2real.nodes.runtime import make_executor
from sim2real.nodes.stage.attendant import Attendant
from sim2real.nodes.stage.work import WorkTopic
from sim2real.robot.contact.wrench import moved
from sim2real.robot.frames import FrameNames
from sim2real.robot.state import NANOSECONDS, Array, JointCommand, Reading
from sim2real.sim.simulated_robot import SimulatedRobot

TRUTH_RATE = 50.0
DISCOVERY = 1.0  # s in which a real robot on the same topics would show
STRANGERS = ("head_pan_joint", "gripper_joint")


class EmulatedRobot(Node):
    """Left without commands it holds the last one, unless `controller_timeout` ends an effort."""

    def __init__(
        self,
        robot: SimulatedRobot,
        wiring: Wiring,
        servo: tuple[Array, Array],
        quirks: Collection[str] = (),
        namespace: str = "/",
    ):
        self.wiring = wiring = resolve(wiring, namespace)
        home, _, name = controller_of(wiring.command_topic).rpartition("/")
        with network.confined_sockets():
            super().__init__(
                name or "controller", namespace=home or "/", use_global_arguments=False
            )
        self.robot, self._servo, self._quirks = robot, servo, quirks
        profile = robot.profile
        # Unlike the profile's, so that a driver which assumes the order cannot walk.
        own = np.compress(~(profile.grips & bool(wiring.gripper_topic)), profile.joints).tolist()
        joints = wiring.controller_joints or own[::-1]
        self._rows = np.array([profile.joints.index(name) for name in joints])
        self._values = robot.joint_positions + robot.parameters.encoder_offset
        self.declare_parameter("joints", list(joints))
        self.declare_parameter("interface_name", wiring.command_interface)
        self.declare_parameter("servo_kp", servo[0].tolist())
        self.declare_parameter("servo_kd", servo[1].tolist())
        self.declare_parameter("active", True)
        self._zeros = zeros = np.zeros(len(profile.joints))
        kd, limit = profile.keys.safe_state.kd, profile.motors.torque
        self._limp = JointCommand(zeros, zeros, zeros, zeros, kd, limit)
        if not profile.has_servos:  # Those hold their first pose.
            robot.write(self._limp)
        self._random = np.random.default_rng(0)
        self._epoch, self._commanded = time.time_ns(), -math.inf
        self._steps, self.dropped, self.counts = 0, 0.0, {"commands": 0, "corrupt_commands": 0}

        qos = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        listening = QoSProfile(depth=1)
        if "best_effort" in quirks:
            qos = listening = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._states = [
            self.create_publisher(JointState, t, qos) for t in wiring.joint_state_topics
        ]
        self._imu = self.create_publisher(Imu, wiring.imu_topic, qos)
        if wiring.wrench_topic:
            self._wrench = self.create_publisher(WrenchStamped, wiring.wrench_topic, qos)
            self._work = WorkTopic(self, robot, namespace)
        truth, self._frames = topics.GROUND_TRUTH, FrameNames.of(profile, namespace)
        name = f"{namespace.rstrip('/')}/{truth.name}"
        self._truth = self.create_publisher(truth.type, name, truth.qos(200, listening=False))
        self.create_subscription(Float64MultiArray, wiring.command_topic, self._take, listening)
        if robot.gantry:
            Attendant(self, robot, namespace)
        self.spinner = make_executor()
        self.spinner.add_node(self)

    @property
    def now(self) -> float:
        return self.robot.stamp / NANOSECONDS

    @property
    def active(self) -> bool:
        """An inactive controller still subscribes, and ignores what it gets."""
        return bool(self.get_parameter("active").value)

    def require_alone(self) -> None:
        self.spinner.spin_until_future_complete(Future(), timeout_sec=DISCOVERY)
        for topic in self.wiring.joint_state_topics:
            if self.count_publishers(topic) > 1:
                raise Refusal(
                    f"Another node already publishes {topic}, and may be a real robot. "
                    "Stop it, or rehearse on another ROS_DOMAIN_ID."
                )

    def run(self, go_on: Callable[[], bool]) -> None:
        """Step in real time. Time stands still for a step that would come too late."""
        done, began = Future(), time.monotonic()

        def step() -> None:
            self.step()
            if not go_on() and not done.done():
                done.set_result(None)

        self.create_timer(self.robot.period, step, clock=Clock(clock_type=ClockType.STEADY_TIME))
        while not done.done():
            self.spinner.spin_until_future_complete(done, timeout_sec=0.1)
        self.dropped = max(0.0, time.monotonic() - began - self.now)

    def step(self) -> None:
        robot, wiring = self.robot, self.wiring
        silent = self.now - self._commanded
        if wiring.command_interface == EFFORT and silent > wiring.controller_timeout:
            robot.write(self._limp)
        reading = robot.step()
        stamp = self._epoch + reading.stamp
        if imu := reading.imu:
            if "no_orientation" in self._quirks:
                imu = replace(imu, orientation=self._missing(4))
            self._imu.publish(cdr.write_imu(imu, stamp))
        if reading.wrench is not None:
            self._publish_wrench(reading.wrench, stamp)
        self._publish_joints(reading, stamp)
        self._steps += 1
        if self._steps % max(1, round(1 / (TRUTH_RATE * robot.period))) == 0:
            self._truth.publish(messages.serialize_ground_truth(robot.truth, stamp, self._frames))

    def _publish_wrench(self, wrench: Array, stamp: int) -> None:
        """At the hand's link, as a sensor on the flange has it."""
        hand = self.robot.profile.keys.hand
        assert hand
        self._wrench.publish(cdr.write_wrench(moved(wrench, hand.pose), stamp, hand.link))
        self._work.publish(stamp)

    def _publish_joints(self, reading: Reading, stamp: int) -> None:
        quirks, publishers = self._quirks, self._states
        joints = self.robot.profile.joints
        none = self._missing(len(joints))
        columns = {
            "position": reading.joint_positions,
            "velocity": none if "no_velocities" in quirks else reading.joint_velocities,
            "effort": none if "no_efforts" in quirks else reading.joint_efforts,
        }
        names, strangers = joints + STRANGERS, np.arange(len(STRANGERS)) + len(joints)
        parts = max(len(publishers), 2 if "split" in quirks else 1)
        for part in range(parts):
            rows = np.arange(part, len(joints), parts)
            if "strangers" in quirks:
                rows = np.concatenate([strangers, rows])
            if "shuffled" in quirks:
                self._random.shuffle(rows)
            message = messages.stamped(JointState, stamp)
            message.name = [names[row] for row in rows]
            for column, values in columns.items():
                if values is not None:
                    getattr(message, column).fromlist(np.append(values, strangers)[rows].tolist())
            publishers[part % len(publishers)].publish(message)

    def _missing(self, size: int) -> Array | None:
        return np.full(size, np.nan) if "nan_for_none" in self._quirks else None

    def _take(self, message: Float64MultiArray) -> None:
        if self.active:
            self.take(self._rows, message)

    def take(self, rows: np.ndarray, message: Float64MultiArray) -> None:
        """A controller's command, for those of the profile's joints."""
        values = np.array(message.data)
        if values.shape != rows.shape or not np.isfinite(values).all():
            self.counts["corrupt_commands"] += 1
            return
        self.counts["commands"] += 1
        self._commanded = self.now
        self._values[rows] = values
        values, (kp, kd) = self._values.copy(), self._servo
        if self.wiring.command_interface == EFFORT:
            self.robot.write(replace(self._limp, effort=values, kd=self._zeros))
        else:
            self.robot.write(replace(self._limp, position=values, kp=kp, kd=kd))
