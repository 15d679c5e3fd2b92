"""Putting the messages of one state back together as a Reading."""

import contextlib
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import BatteryState

from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.stack_node import StackNode
from sim2real.robot.state import NANOSECONDS, Array, Fix, Reading

HEALTH_LIFETIME = 2 * NANOSECONDS  # for which a temperature or a charge counts as measured


class ReadingListener:
    """A state is complete with its IMU sample, foot forces and wrench, or when the next arrives.

    A robot may have none of them.
    """

    def __init__(
        self,
        node: StackNode,
        on_reading: Callable[[Reading], None],
        on_malformed: Callable[[str], None],
        *,
        feet: bool = False,
        health: bool = False,
        wrench: bool = False,
    ):
        self._on_reading, self._on_malformed = on_reading, on_malformed
        self._joints = messages.Rows(node.profile.joints)
        self._feet = messages.Rows(node.profile.feet)
        self._waiting: cdr.Joints | None = None
        self._imus: deque[Any] = deque(maxlen=64)
        self._forces: deque[Any] = deque(maxlen=64)
        self._expect_forces = False
        self._always = (self._imus,) if node.profile.has_imu else ()
        self._stamp = self._temperature_stamp = self._battery_stamp = 0
        self._temperatures: Array | None = None
        self._battery: float | None = None
        if node.profile.has_imu:
            node.listen_fast(topics.IMU, cdr.read_imu, partial(self._on_part, self._imus))
        self._wrenches: deque[Any] = deque(maxlen=64)
        if wrench and node.profile.compliance:
            self._always = (self._wrenches,)
            node.listen_fast(topics.WRENCH, cdr.read_wrench, partial(self._on_part, self._wrenches))
        self._fix: Fix | None = None
        if node.profile.rotors:
            node.listen(topics.POSE, self._on_pose, depth=2)
        if feet and node.profile.feet:
            on_forces = partial(self._on_part, self._forces)
            node.listen_fast(topics.FOOT_FORCES, cdr.JointReader(), on_forces)
        if health:
            node.listen_fast(topics.MOTOR_TEMPERATURES, cdr.JointReader(), self._on_temperatures)
            node.listen(topics.BATTERY_STATE, self._on_battery)
        node.listen_fast(topics.JOINT_STATES, cdr.JointReader(), self._on_joints)

    def _on_part(self, queue: deque[Any], message: Any) -> None:
        queue.append(message)
        self._emit_if_complete()

    def _on_joints(self, message: cdr.Joints) -> None:
        if self._waiting is not None:
            self._emit(self._waiting)
        self._waiting, self._stamp = message, message.stamp
        self._emit_if_complete()

    def _emit_if_complete(self) -> None:
        if self._waiting is None:
            return
        for queue in (self._imus, self._forces) if self._expect_forces else self._always:
            if not queue or queue[-1].stamp < self._stamp:
                return
        self._emit(self._waiting)

    def _take(self, queue: deque[Any]) -> Any:
        """The newest unused message that is no newer than the state."""
        message = None
        while queue and queue[0].stamp <= self._stamp:
            message = queue.popleft()
        return message

    def _emit(self, joints: cdr.Joints) -> None:
        self._waiting = None
        imu, forces, felt = map(self._take, (self._imus, self._forces, self._wrenches))
        self._expect_forces = forces is not None
        measured = abs(self._stamp - self._temperature_stamp) < HEALTH_LIFETIME
        try:
            reading = Reading(
                self._stamp,
                self._joints.column(joints, "position"),
                self._joints.column(joints, "velocity"),
                imu and imu.imu,
                self._joints.column(joints, "effort") if len(joints.effort) else None,
                forces and self._feet.column(forces, "effort"),
                self._temperatures if measured else None,
                self._battery if abs(self._stamp - self._battery_stamp) < HEALTH_LIFETIME else None,
                self._fix,
                felt and felt.wrench,
            )
        except messages.Malformed as error:
            self._on_malformed(str(error))
        else:
            self._on_reading(reading)

    def _on_temperatures(self, message: cdr.Joints) -> None:
        with contextlib.suppress(messages.Malformed):  # The thermal model then stands in.
            self._temperatures = self._joints.column(message, "effort")
            self._temperature_stamp = self._stamp

    def _on_pose(self, message: PoseStamped) -> None:
        self._fix = messages.decode_fix(message)

    def _on_battery(self, message: BatteryState) -> None:
        self._battery, self._battery_stamp = message.percentage, self._stamp
