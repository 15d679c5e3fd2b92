"""What is wrong on the ROS side of a set-up. It only listens."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.expand_topic_name import expand_topic_name
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.serialization import deserialize_message

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding, Level, judge_timing, ok, problem, warning
from sim2real.hardware.publishers import Publishers
from sim2real.nodes import cdr, network, topics
from sim2real.nodes.camera_visit import CameraVisit
from sim2real.nodes.stack_node import ERROR, OK
from sim2real.robot.profile import Profile
from sim2real.safety import validity

DISCOVERY = 2.0  # s
NAMING = 10.0  # s more, for a node whose topics were discovered before its name
_UNNAMED = "_NODE_NAME_UNKNOWN_"
_ANY_PUBLISHER = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


def examine(
    profile: Profile,
    namespace: str,
    seconds: float,
    sources: tuple[list[str], str] | None = None,
    cameras: Mapping[str, float] | None = None,
    trust_stamps: bool = True,
) -> list[Finding]:
    """`sources` are a robot's own joint and IMU topics. Without them, a running graph's serve.

    A camera's driver is expected on each topic of `cameras`, with that many frames a second.
    """
    try:
        with network.lone_node("doctor", namespace) as node:
            return list(
                _Visit(node, profile, sources, cameras or {}, trust_stamps).findings(seconds)
            )
    except NameValidationException as error:
        raise Refusal(f"{' '.join(str(error).split()).rstrip(' ^')}. Correct that name.") from None


class _Visit:
    def __init__(
        self,
        node: Any,
        profile: Profile,
        sources: tuple[list[str], str] | None,
        cameras: Mapping[str, float],
        trust_stamps: bool,
    ):
        self._node, self._profile, self._foreign = node, profile, sources is not None
        joints, imu = sources or ([topics.JOINT_STATES.name], topics.IMU.name)
        *self._joints, self._imu = (
            expand_topic_name(name, node.get_name(), node.get_namespace())
            for name in (*joints, imu)
        )
        self._kinds = dict.fromkeys(self._joints, topics.JOINT_STATES.type)
        if profile.has_imu:
            self._kinds[self._imu] = topics.IMU.type
        self._cameras = [
            CameraVisit(node, topic, rate, trust_stamps, lambda: self._began)
            for topic, rate in cameras.items()
        ]
        self._heard: dict[str, list[tuple[float, bytes]]] = {name: [] for name in self._kinds}
        self._statuses: dict[str, Any] = {}

    def findings(self, seconds: float) -> Iterator[Finding]:
        self._listen(seconds)
        running = self._node.count_publishers(topics.SAFETY_MODE.name) > 0
        if self._foreign or running:
            for name in self._kinds:
                if not self._heard[name]:
                    yield problem("state", self._explain_silence(name, self._kinds[name]))
            yield from self._judge_joints(seconds)
            yield from self._judge_imu(seconds)
        for camera in self._cameras:
            if not camera.heard:
                kind = topics.CAMERA_IMAGE.type
                yield problem("camera", self._explain_silence(camera.topic, kind, "camera"))
            else:
                yield from camera.findings(seconds, self._profile.keys.hazards.image_timeout)
        yield from self._judge_connections()
        if not running:
            yield ok("graph", f"None runs in {self._node.get_namespace()}.")
            return
        if (count := self._node.count_publishers(topics.JOINT_COMMANDS.name)) > 1:
            message = f"{count} nodes publish joint_commands. Stop all but the safety monitor."
            yield problem("graph", message)
        for name in ("state_estimator", "policy", "safety_monitor"):
            if name not in self._statuses:
                yield problem("graph", f"{name} is silent. Start the graph again.")
        for name, status in sorted(self._statuses.items()):
            level = {OK: Level.OK, ERROR: Level.PROBLEM}.get(status.level, Level.WARNING)
            yield Finding(level, "graph", f"{name} says: {status.message}")

    def _listen(self, seconds: float) -> None:
        node = self._node
        for name, kind in self._kinds.items():
            node.create_subscription(kind, name, self._noting(name), _ANY_PUBLISHER, raw=True)
        topic = topics.DIAGNOSTICS
        node.create_subscription(topic.type, topic.name, self._on_diagnostics, _ANY_PUBLISHER)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        self._began = time.monotonic() + DISCOVERY
        while (left := self._began + seconds - time.monotonic()) > 0:
            executor.spin_once(timeout_sec=left)
        deadline = time.monotonic() + NAMING
        while self._lacks_names() and time.monotonic() < deadline:
            time.sleep(0.1)
        executor.shutdown()

    def _lacks_names(self) -> bool:
        node = self._node
        return any(
            end.node_name == _UNNAMED
            for name, _ in node.get_topic_names_and_types()
            for ends in (node.get_publishers_info_by_topic, node.get_subscriptions_info_by_topic)
            for end in ends(name)
        )

    def _on_diagnostics(self, message: Any) -> None:
        self._statuses.update((status.name, status) for status in message.status)

    def _noting(self, name: str) -> Any:
        def note(data: bytes) -> None:
            if (since := time.monotonic() - self._began) >= 0:
                self._heard[name].append((since, data))

        return note

    def _messages(self, name: str) -> list[tuple[float, Any]]:
        return [
            (at, deserialize_message(data, self._kinds[name])) for at, data in self._heard[name]
        ]

    def _judge_joints(self, seconds: float) -> Iterator[Finding]:
        """They may be split over messages and topics, so the rarest one sets the rate."""
        heard = [entry for name in self._joints for entry in self._messages(name)]
        what = " and ".join(self._joints)
        times = {
            joint: sorted(at for at, message in heard if joint in message.name)
            for joint in self._profile.joints
        }
        if all(times.values()):
            yield from self._judge_timing(what, min(times.values(), key=len), seconds)
            yield from self._judge_senders(what)
        elif heard:
            missing = [joint for joint in times if not times[joint]]
            there = sorted({joint for _, message in heard for joint in message.name})
            yield problem(
                "state",
                f"On {what}, {', '.join(missing)} never came, but {', '.join(there) or 'none'} "
                "did. Give the profile of this robot with --robot.",
            )

    def _judge_senders(self, what: str) -> Iterator[Finding]:
        joints = self._profile.joints
        publishers, measured = Publishers(joints), set()
        for topic in self._joints:
            for at, message in self._messages(topic):
                publishers.hear(topic, message.name, at)
                speeds = zip(message.name, message.velocity, strict=False)
                measured |= {joint for joint, speed in speeds if not math.isnan(speed)}
        publishers.count({topic: self._node.count_publishers(topic) for topic in self._joints}, 0)
        if publishers.doubt:
            yield problem("state", f"Here, {publishers.doubt}.")
        if lacking := [joint for joint in joints if joint not in measured]:
            text = (
                f"On {what}, the velocity of {', '.join(lacking)} is NaN or absent. It is worked "
                "out from positions, which is later and noisier. Publish it if it is measured."
            )
            yield warning("state", text)

    def _judge_imu(self, seconds: float) -> Iterator[Finding]:
        name = self._imu
        if name not in self._kinds or not (heard := self._heard[name]):
            return
        imu = cdr.read_imu(heard[-1][1]).imu
        imu = imu if imu.has_orientation else replace(imu, orientation=None)
        if flaw := validity.imu_flaw(imu):
            yield problem("state", f"On {name}, {flaw.cause}. Check its driver.")
        elif imu.orientation is None:
            fix = "Tilt is worked out from its samples; an attitude filter may do better."
            yield warning("state", f"{name} has no orientation. {fix}")
        yield from self._judge_timing(name, [at for at, _ in heard], seconds)

    def _judge_timing(self, what: str, arrivals: list[float], seconds: float) -> Iterator[Finding]:
        keys = self._profile.keys
        return judge_timing(what, arrivals, seconds, keys.state_rate, keys.hazards.state_timeout)

    def _explain_silence(self, name: str, kind: type, whose: str = "robot") -> str:
        node, wanted = self._node, f"sensor_msgs/msg/{kind.__name__}"
        kinds = {info.topic_type for info in node.get_publishers_info_by_topic(name)}
        if wanted in kinds:
            return f"{name} has a publisher, but no message arrives. Check the node behind it."
        if kinds:
            return f"{name} carries {', '.join(sorted(kinds))}, not {wanted}. Name another topic."
        others = [
            other
            for other, types in node.get_topic_names_and_types()
            if wanted in types and node.count_publishers(other)
        ]
        if others:
            return f"Nothing publishes {name}. Did you mean {' or '.join(sorted(others))}?"
        return (
            f"Nothing publishes {name}. Start the {whose}'s driver and check ROS_DOMAIN_ID. "
            "If it runs on another computer, give --network."
        )

    def _judge_connections(self) -> Iterator[Finding]:
        """ROS connects no pair whose type or QoS differs, and says little about it."""
        node = self._node
        for name, _ in node.get_topic_names_and_types():
            readers = node.get_subscriptions_info_by_topic(name)
            for writer in node.get_publishers_info_by_topic(name):
                faults = {
                    reader.node_name: _mismatch(writer, reader)
                    for reader in readers
                    if reader.node_name != node.get_name()
                }
                # A node may listen twice, in order to suit every publisher.
                suited = {r.node_name for r in readers if not _mismatch(writer, r)}
                for listener in sorted(faults.keys() - suited):
                    yield problem(
                        "qos",
                        f"On {name}, {listener} cannot hear {writer.node_name}: "
                        f"{faults[listener]}. Make the two agree.",
                    )


def _mismatch(writer: Any, reader: Any) -> str:
    if writer.topic_type != reader.topic_type:
        return f"it expects {reader.topic_type}, and gets {writer.topic_type}"
    verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
    if verdict != QoSCompatibility.ERROR:
        return ""
    return "the QoS differs, with " + str(reason).replace("ERROR: ", "").rstrip(";").lower()
