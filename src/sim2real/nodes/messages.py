"""To and from ROS messages. Joints are matched by name, never by position."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Pose, PoseStamped, Twist, TwistStamped
from sensor_msgs.msg import JointState

from sim2real.nodes import cdr
from sim2real.policy.step_rows import POLICY_ROW
from sim2real.robot import rotations
from sim2real.robot.frames import FrameNames
from sim2real.robot.state import NANOSECONDS, Array, Fix, JointCommand
from sim2real.sim.engine import BaseState


class Malformed(ValueError):
    """A message that lacks a row or a column."""


def stamp_of(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec * NANOSECONDS + stamp.nanosec)


def stamped(kind: Any, stamp: int, frame: str = "") -> Any:
    message = kind()
    header = message.header
    header.stamp.sec, header.stamp.nanosec = divmod(stamp, NANOSECONDS)
    header.frame_id = frame
    return message


def vector_of(message: Any) -> Array:
    return np.array([message.x, message.y, message.z])


def quaternion_of(message: Any) -> Array:
    return np.array([message.x, message.y, message.z, message.w])


def set_vector(message: Any, values: Array) -> None:
    message.x, message.y, message.z = values.tolist()


class Rows:
    """JointState messages with these named rows, in any order and with others among them."""

    def __init__(self, names: Sequence[str]):
        self._names = list(names)
        self._seen = self._names
        self._index = np.arange(len(names))
        self._write = cdr.JointWriter(names)

    def serialize(
        self,
        stamp: int,
        frame: str = "",
        position: Array | None = None,
        velocity: Array | None = None,
        effort: Array | None = None,
    ) -> bytes:
        return self._write(stamp, frame, position, velocity, effort)

    def column(self, message: JointState | cdr.Joints, column: str) -> Array:
        names, values = message.name, getattr(message, column)
        if names != self._seen:
            for name in self._names:
                if names.count(name) != 1:
                    raise Malformed(f"the row '{name}' is there {names.count(name)} times")
            self._seen, self._index = names, np.array([names.index(n) for n in self._names])
        if len(values) != len(names):
            raise Malformed(f"there are {len(values)} {column} values for {len(names)} rows")
        return np.asarray(values).take(self._index)


class Commands:
    """A command is a JointState with the rows `<joint>` and `<joint>/gains`.

    Where there are several `policies`, a further row says whose it is.
    """

    _COLUMNS = ("position", "velocity", "effort")

    def __init__(self, joints: Sequence[str], policies: int = 1):
        self._joints, self._policies = len(joints), policies
        whose = [POLICY_ROW] * (policies > 1)
        self._rows = Rows([*joints, *(f"{joint}/gains" for joint in joints), *whose])

    def serialize(self, command: JointCommand, stamp: int, frame: str, policy: int = 0) -> bytes:
        c = command
        columns = np.array((c.position, c.kp, c.velocity, c.kd, c.effort, c.limit)).reshape(3, -1)
        if self._policies > 1:
            columns = np.hstack([columns, [[policy], [0], [0]]])
        return self._rows.serialize(stamp, frame, *columns)

    def decode(self, message: JointState | cdr.Joints) -> JointCommand:
        a, b, c = (self._rows.column(message, column) for column in self._COLUMNS)
        n, gains = self._joints, slice(self._joints, 2 * self._joints)
        return JointCommand(a[:n], b[:n], c[:n], a[gains], b[gains], c[gains])

    def policy_of(self, message: JointState | cdr.Joints) -> int:
        """The index of the policy that made it."""
        index = self._rows.column(message, "position").item(-1) if self._policies > 1 else 0
        if index not in range(self._policies):
            raise Malformed(f"it names policy {index:g}, and {self._policies} are loaded")
        return int(index)


def diagnosis(
    stamp: int, level: bytes, name: str, text: str, values: Mapping[str, object], hardware: str = ""
) -> DiagnosticArray:
    """With one status."""
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    message = stamped(DiagnosticArray, stamp)
    message.status = [
        DiagnosticStatus(level=level, name=name, message=text, hardware_id=hardware, values=pairs)
    ]
    return message


def encode_hazards(causes: Mapping[str, str]) -> DiagnosticArray:
    message, error = stamped(DiagnosticArray, time.time_ns()), DiagnosticStatus.ERROR
    message.status = [DiagnosticStatus(level=error, name=k, message=v) for k, v in causes.items()]
    return message


def serialize_ground_truth(truth: BaseState, stamp: int, frames: FrameNames) -> bytes:
    turn = rotations.matrix(truth.orientation)
    pose = truth.position, truth.orientation
    twist = truth.linear_velocity.dot(turn), truth.angular_velocity.dot(turn)
    return cdr.write_odometry(stamp, (frames.world, frames.base), pose, twist)


def set_pose(pose: Pose, position: Iterable[float], orientation: Array) -> Pose:
    place, turn = pose.position, pose.orientation
    place.x, place.y, place.z = map(float, position)
    turn.x, turn.y, turn.z, turn.w = orientation.tolist()
    return pose


def encode_fix(fix: Fix, frame: str) -> PoseStamped:
    message = stamped(PoseStamped, fix.stamp, frame)
    set_pose(message.pose, fix.position, fix.orientation)
    return message


def decode_fix(message: PoseStamped) -> Fix:
    pose = message.pose
    return Fix(stamp_of(message), vector_of(pose.position), quaternion_of(pose.orientation))


def encode_goal(goal: Sequence[float] | Array, stamp: int | None) -> Twist | TwistStamped:
    twist = Twist()
    twist.linear.x, twist.linear.y, twist.angular.z = map(float, goal)
    if stamp is None:
        return twist
    message = stamped(TwistStamped, stamp)
    message.twist = twist
    return message


def decode_goal(message: Twist | TwistStamped) -> Array:
    twist = getattr(message, "twist", message)
    return np.array([twist.linear.x, twist.linear.y, twist.angular.z])
