"""Putting the messages of one state back together as a Reading."""

import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import BatteryState, JointState

from sim2real.nodes import messages, topics
from sim2real.nodes.stack_node import StackNode
from sim2real.robot.state import NANOSECONDS, Array, Reading

HEALTH_LIFETIME = 2 * NANOSECONDS  # after which a temperature no longer counts as measured


class ReadingListener:
    """A state is complete with its IMU sample and foot forces, or when the next one arrives."""

    def __init__(
        self,
        node: StackNode,
        on_reading: Callable[[Reading], None],
        on_malformed: Callable[[str], None],
        *,
        feet: bool = False,
        health: bool = False,
    ):
        self._on_reading, self._on_malformed = on_reading, on_malformed
        self._joints = messages.Rows(node.profile.joints)
        self._feet = messages.Rows(node.profile.feet)
        self._waiting: JointState | None = None
        self._imus: deque[Any] = deque(maxlen=64)
        self._forces: deque[Any] = deque(maxlen=64)
        self._expect_forces = False
        self._stamp = self._temperature_stamp = 0
        self._temperatures: Array | None = None
        self._battery: float | None = None
        node.listen(topics.IMU, lambda message: self._on_part(self._imus, message))
        if feet:
            node.listen(topics.FOOT_FORCES, lambda message: self._on_part(self._forces, message))
        if health:
            node.listen(topics.MOTOR_TEMPERATURES, self._on_temperatures)
            node.listen(topics.BATTERY_STATE, self._on_battery)
        node.listen(topics.JOINT_STATES, self._on_joints)

    def _on_part(self, queue: deque[Any], message: Any) -> None:
        queue.append((messages.stamp_of(message), message))
        self._emit_if_complete()

    def _on_joints(self, message: JointState) -> None:
        if self._waiting is not None:
            self._emit(self._waiting)
        self._waiting, self._stamp = message, messages.stamp_of(message)
        self._emit_if_complete()

    def _emit_if_complete(self) -> None:
        queues = (self._imus, self._forces) if self._expect_forces else (self._imus,)
        if self._waiting is not None and all(q and q[-1][0] >= self._stamp for q in queues):
            self._emit(self._waiting)

    def _take(self, queue: deque[Any]) -> Any:
        """The newest unused message that is no newer than the state."""
        message = None
        while queue and queue[0][0] <= self._stamp:
            message = queue.popleft()[1]
        return message

    def _emit(self, joints: JointState) -> None:
        self._waiting = None
        imu, forces = self._take(self._imus), self._take(self._forces)
        self._expect_forces = forces is not None
        measured = abs(self._stamp - self._temperature_stamp) < HEALTH_LIFETIME
        try:
            reading = Reading(
                self._stamp,
                self._joints.column(joints, "position"),
                self._joints.column(joints, "velocity"),
                imu and messages.decode_imu(imu),
                self._joints.column(joints, "effort") if joints.effort else None,
                forces and self._feet.column(forces, "effort"),
                self._temperatures if measured else None,
                self._battery,
            )
        except messages.Malformed as error:
            self._on_malformed(str(error))
        else:
            self._on_reading(reading)

    def _on_temperatures(self, message: JointState) -> None:
        with contextlib.suppress(messages.Malformed):  # The thermal model then stands in.
            self._temperatures = self._joints.column(message, "effort")
            self._temperature_stamp = self._stamp

    def _on_battery(self, message: BatteryState) -> None:
        self._battery = message.percentage
