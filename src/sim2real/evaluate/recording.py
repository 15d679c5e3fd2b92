"""The bag that the recorder would write, written without ROS and without ground truth."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.bags import decoders, images
from sim2real.bags.cdr import Template
from sim2real.bags.writer import BagWriter
from sim2real.estimation.estimator import Estimate
from sim2real.evaluate.provenance import open_bag
from sim2real.policy.camera import shrink
from sim2real.policy.contract import Contract
from sim2real.policy.step_rows import POLICY_ROW
from sim2real.robot.camera_topics import info_topic, raw_topic, seen_topic
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Image, JointCommand, Reading, RobotState
from sim2real.runtime.loop import ControlLoop, PolicyStep
from sim2real.runtime.sequence import Sequence
from sim2real.runtime.wiring import step_columns, step_rows
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.summary import summary

STATUS_PERIOD = NANOSECONDS // 2


class Recording:
    """For each state call `state`, then `step` if the policy took one, then `answer`.

    A message is received at its own stamp, so the bag shows no computing time.
    """

    def __init__(self, bag: BagWriter, profile: Profile):
        self._bag, self._profile = bag, profile
        self._commands = [*profile.joints, *(f"{joint}/gains" for joint in profile.joints)]
        self._handles: dict[str, int] = {}
        self._templates: dict[tuple[Any, ...], Template] = {}
        self._frames, self._stamp = FrameNames.of(profile), 0
        self._image_stamps: dict[str, int] = {}
        self._mode: Mode | None = None
        self._status: tuple[Mode, list[str]] | None = None
        self._status_stamp = 0

    def state(self, reading: Reading, estimate: Estimate | None = None) -> None:
        profile, self._stamp = self._profile, reading.stamp
        if (imu := reading.imu) is not None:
            fused = imu.orientation is not None
            numbers = {
                "orientation": imu.orientation if fused else 0.0,
                "orientation_covariance": [0 if fused else -1] + [0] * 8,
                "angular_velocity": imu.angular_velocity,
                "linear_acceleration": imu.linear_acceleration,
            }
            self._write("imu", decoders.IMU, {"header.frame_id": self._frames.imu}, numbers)
        if reading.foot_forces is not None:
            self._rows("foot_forces", profile.feet, effort=reading.foot_forces)
        if reading.motor_temperatures is not None:
            self._rows("motor_temperatures", profile.joints, effort=reading.motor_temperatures)
        if reading.battery is not None:
            numbers = {"percentage": reading.battery, "present": 1}
            self._write("battery_state", decoders.BATTERY_STATE, {}, numbers)
        self._rows(
            "joint_states",
            profile.joints,
            position=reading.joint_positions,
            velocity=reading.joint_velocities,
            effort=reading.joint_efforts,
        )
        if estimate is not None:
            pose = estimate.position, estimate.orientation
            twist = estimate.linear_velocity, estimate.angular_velocity
            numbers = dict(zip(decoders.ODOMETRY_PATHS, (*pose, *twist), strict=True))
            numbers["pose.covariance"] = estimate.pose_covariance.ravel()
            numbers["twist.covariance"] = estimate.twist_covariance.ravel()
            frames = {"header.frame_id": self._frames.odom, "child_frame_id": self._frames.base}
            self._write("odom", decoders.ODOMETRY, frames, numbers)

    def step(self, state: RobotState, command: JointCommand, sequence: Sequence) -> None:
        contract, phase = sequence.policy.contract, sequence.phase.value
        whose = sequence.active if len(sequence.policies) > 1 else None
        self._command("policy/command", command, phase, whose)
        for name in contract.all_cameras:
            if (image := state.frame(name)) and image.stamp != self._image_stamps.get(name):
                self._frame(image, contract, name)
        position, velocity = step_columns(sequence, state)
        names = step_rows(sequence, self._profile.joints)
        self._rows("policy/step", names, phase, position=position, velocity=velocity)

    def answer(self, command: JointCommand, monitor: Monitor) -> None:
        self._command("joint_commands", command, "")
        status = monitor.mode, [hazard.name for hazard in monitor.hazards]
        if status != self._status or self._stamp - self._status_stamp >= STATUS_PERIOD:
            self._status, self._status_stamp = status, self._stamp
            self.diagnose(monitor)
        if monitor.mode is not self._mode:
            self._mode = monitor.mode
            self._write("safety/mode", decoders.STRING, {"data": monitor.mode.value}, {})

    def diagnose(self, monitor: Monitor) -> None:
        values = summary(monitor)
        shape: dict[str, Any] = {"status": 1, "status.0.values": len(values)}
        shape |= {"status.0.name": decoders.MONITOR, "status.0.message": monitor.mode.value}
        for index, (key, value) in enumerate(values.items()):
            row = f"status.0.values.{index}"
            shape |= {f"{row}.key": key, f"{row}.value": str(value)}
        level = 2 if monitor.mode is Mode.FAULT else int(bool(monitor.hazards))
        data = Template(decoders.DIAGNOSTICS, shape).encode(self._stamp, {"status.0.level": level})
        self._store("diagnostics", decoders.DIAGNOSTICS, data)

    def _frame(self, image: Image, contract: Contract, name: str) -> None:
        self._image_stamps[name] = image.stamp
        frame = self._frames.optical(name or contract.workplace.first_camera)
        for topic, pixels in (
            (raw_topic(name), image.pixels),
            (seen_topic(name), shrink(image.pixels, contract.all_cameras[name])),
        ):
            height, width, _ = pixels.shape
            shape = {"header.frame_id": frame, "encoding": "rgb8", "data": pixels.size}
            numbers = {"height": height, "width": width, "step": 3 * width, "data": pixels.ravel()}
            self._write(topic, images.IMAGE, shape, numbers, image.stamp)
        mount = contract.workplace.camera(self._profile, name)
        info = images.camera_info(self._profile.looking_through(mount), frame)
        self._write(info_topic(raw_topic(name)), images.CAMERA_INFO, *info, image.stamp)

    def _command(
        self, topic: str, command: JointCommand, frame: str, policy: int | None = None
    ) -> None:
        names, parts = self._commands, np.split(command.table(), 2)
        if policy is not None:
            names, parts = [*names, POLICY_ROW], [*parts, np.array([[policy], [0], [0]])]
        self._rows(
            topic, names, frame, **dict(zip(decoders.COLUMNS, np.hstack(parts), strict=True))
        )

    def _rows(self, topic: str, names: Any, frame: str = "", **columns: Array | None) -> None:
        numbers = {name: values for name, values in columns.items() if values is not None}
        shape = {"header.frame_id": frame, "name": tuple(names)}
        self._write(
            topic, decoders.JOINT_STATE, shape | dict.fromkeys(numbers, len(names)), numbers
        )

    def _write(
        self,
        topic: str,
        kind: str,
        shape: dict[str, Any],
        numbers: dict[str, Any],
        stamp: int | None = None,
    ) -> None:
        if (key := (topic, *shape.items())) not in self._templates:
            self._templates[key] = Template(kind, shape)
        self._store(
            topic,
            kind,
            self._templates[key].encode(self._stamp if stamp is None else stamp, numbers),
        )

    def _store(self, topic: str, kind: str, data: bytes) -> None:
        if topic not in self._handles:
            self._handles[topic] = self._bag.topic(f"/{topic}", kind, topic == "safety/mode")
        self._bag.write(self._handles[topic], self._stamp, data)


@contextlib.contextmanager
def record(loop: ControlLoop, folder: Path) -> Iterator[None]:
    """Write every step that the loop takes inside the block to a new bag."""
    profile = loop.robot.profile
    bag = open_bag(folder, profile, loop.monitor.limits, *loop.sequence.policies)
    recording = Recording(bag, profile)

    def listen(reading: Reading, step: PolicyStep | None, answer: JointCommand) -> None:
        recording.state(reading, loop.estimate)
        if step is not None:
            recording.step(*step, loop.sequence)
        recording.answer(answer, loop.monitor)

    loop.listener = listen
    try:
        yield
        recording.diagnose(loop.monitor)
    finally:
        loop.listener = None
        bag.close()
