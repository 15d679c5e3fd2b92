"""Renders and publishes the newest pose that `Observer` has sent. It ends with the emulator."""

import contextlib
import json
import os
import socket
import sys
import time
from typing import cast

import numpy as np
import rclpy

from sim2real.errors import Refusal
from sim2real.hardware import priority
from sim2real.nodes import network
from sim2real.nodes.runtime import start_ros
from sim2real.nodes.stage.observer import TableView
from sim2real.nodes.tabletop import TabletopPublisher, scene_of
from sim2real.policy.stored_contract import load_contract
from sim2real.robot.camera_topics import raw_topic
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.robot.state import Image, Pixels
from sim2real.sim.layouts import layout_for
from sim2real.sim.looks import find_look
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.renderer import find_renderer
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import TabletopState
from sim2real.sim.worlds.loading import load_world

_LONGEST = 4096  # bytes


class _Likeness:
    """As much of a SimulatedRobot as the publisher looks at."""

    def __init__(self, view: TableView):
        self.profile = profile = Profile.load(view.robot)
        self._random = np.random.default_rng(view.episode)
        contract = load_contract(view.policy) if view.policy else None
        workplace, self.cameras = scene_of(contract, profile)
        self.layout = layout_for(profile, view.task, view.episode, EVALUATION, workplace)
        self.stamp, self.joint_positions = 0, profile.keys.poses.rest
        self.tabletop = TabletopState(self.layout.position, self.layout.orientation)
        world = load_world(view.world, view.start)
        drawing, self._renderers = find_renderer(view.engine), {}
        mounts = [workplace.camera(profile, name) for name in self.cameras]
        # Cameras that stand in for others share a mount, and so one drawing.
        self._drawn_by = {
            name: self.cameras[mounts.index(mount)]
            for name, mount in zip(self.cameras, mounts, strict=True)
        }
        self._drawn: dict[str, Pixels] = {}
        for name in dict.fromkeys(self._drawn_by.values()):
            self._renderers[name] = drawing(profile, view.task, None, None, workplace, name, world)
            self._renderers[name].show(find_look(view.look, view.episode, EVALUATION, workplace))
            self.photograph(name)

    def take(self, data: bytes) -> int:
        """Returns the time of day at which the pose was true."""
        sent, stamp = np.frombuffer(data, np.int64, 2).tolist()
        place, turn, rest, self.joint_positions = np.split(np.frombuffer(data)[2:], (3, 7, 10))
        speed, touched, camera_on = rest.tolist()
        self.tabletop = TabletopState(place, turn, speed, bool(touched))
        self._drawn.clear()
        if camera_on:  # The publisher takes a frame when the robot's time has moved on.
            self.stamp = stamp
        return int(sent)

    def photograph(self, camera: str) -> Image:
        pose = self.joint_positions, self.tabletop.position, self.tabletop.orientation
        if (name := self._drawn_by[camera]) not in self._drawn:
            self._drawn[name] = self._renderers[name].render(*pose)
        pixels = self._drawn[name]
        # As any sensor, it has noise in its last bit, without which a still scene is a frozen one.
        return Image(
            self.stamp, pixels ^ self._random.integers(2, size=pixels.shape, dtype=np.uint8)
        )


def _newest(line: socket.socket) -> bytes:
    """Empty once the emulator has gone."""
    data = line.recv(_LONGEST)
    with contextlib.suppress(BlockingIOError):
        while data:
            data = line.recv(_LONGEST, socket.MSG_DONTWAIT)
    return data


def main(view: TableView) -> int:
    line = socket.socket(fileno=sys.stdin.fileno())
    try:
        robot = _Likeness(view)
    except Refusal as refusal:
        print(f"sim2real: {refusal}", file=sys.stderr)
        return 2
    os.environ.pop(network.OPT_IN, None)  # A false camera must never show on a real arm's network.
    start_ros()
    namespace = network.absolute(view.namespace)
    with network.confined_sockets():
        node = rclpy.create_node("emulator", namespace=namespace, start_parameter_services=False)
    frames, served = (
        FrameNames.of(robot.profile, namespace),
        {c: raw_topic(c) for c in robot.cameras},
    )
    publisher = TabletopPublisher(node, robot.profile, frames, robot.layout.workplace, served)
    priority.raise_priority(priority.CAMERA)  # Ahead of other programs, but behind the nodes.
    with contextlib.suppress(ConnectionError):
        line.send(b"!")
        while data := _newest(line):
            began, stamp = time.thread_time(), robot.take(data)
            publisher.publish(cast(SimulatedRobot, robot), robot.layout, stamp)
            time.sleep((time.thread_time() - began) / 2)  # Slow frames must not take a whole core.
    node.destroy_node()
    rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main(TableView(*json.loads(sys.argv[1]))))
