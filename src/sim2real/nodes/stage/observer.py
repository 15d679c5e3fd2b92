"""The emulator's side: it hands each true pose to the other process, and never waits for it."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

from sim2real.errors import Refusal
from sim2real.sim.simulated_robot import SimulatedRobot

EXIT_TIMEOUT = 5.0  # s


class TableView(NamedTuple):
    robot: str
    engine: str
    task: str
    episode: int
    look: str
    namespace: str
    policy: str  # whose workplace and cameras they are, if any
    world: str
    start: str


class Observer:
    def __init__(self, view: TableView):
        """Returns once the other process has drawn a first frame."""
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-m", f"{__package__}.table_camera", json.dumps(view)]
            self.process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        if not self._socket.recv(1):
            self.close()
            raise Refusal("The emulator's camera did not start. The cause is above.")
        self._socket.setblocking(False)

    def show(self, robot: SimulatedRobot, camera_on: bool) -> None:
        cube = robot.tabletop
        rest = [cube.speed, cube.touched, camera_on]
        values = np.concatenate([cube.position, cube.orientation, rest, robot.joint_positions])
        with contextlib.suppress(OSError):  # It is behind, or dead. An arm would not care.
            self._socket.send(np.array([time.time_ns(), robot.stamp]).tobytes() + values.tobytes())

    def close(self) -> None:
        self._socket.close()
        try:
            self.process.wait(EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
