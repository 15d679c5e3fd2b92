"""The robot's wire: packets of float64, with the joints in the profile's order.

A state is the IMU's orientation, gyro and accelerometer, and then each joint's position, velocity
and torque. A command is `JointCommand.table()`, and the robot keeps to its torque limit itself.
"""

import contextlib
import socket
import time

import numpy as np

from sim2real import Refusal
from sim2real.robot.backend import Backend
from sim2real.robot.state import Imu, JointCommand, Reading


def newest(line: socket.socket) -> np.ndarray | None:
    packet = None
    with contextlib.suppress(OSError):
        while data := line.recv(4096, socket.MSG_DONTWAIT):
            packet = np.frombuffer(data)
    return packet


def send(line: socket.socket, values: np.ndarray) -> None:
    """It never waits. The monitor notices silence, so a lost link needs no code here."""
    with contextlib.suppress(OSError):
        line.send(values.tobytes(), socket.MSG_DONTWAIT)


class SocketRobot(Backend):
    def __init__(self, path: str):
        self._line, self._engaged = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), False
        self._epoch = time.time_ns() - time.monotonic_ns()  # Stamps must never jump.
        try:
            self._line.connect(path)
        except OSError as error:
            raise Refusal(f"No robot is on {path} ({error.strerror}). Start it first.") from None

    def read(self) -> Reading | None:
        if (state := newest(self._line)) is None:
            return None
        positions, velocities, torques = state[10:].reshape(3, -1)
        imu = Imu(state[:4], state[4:7], state[7:10])
        return Reading(self._epoch + time.monotonic_ns(), positions, velocities, imu, torques)

    def write(self, command: JointCommand) -> None:
        if self._engaged:
            send(self._line, command.table())

    def engage(self) -> None:
        self._engaged = True

    def close(self) -> None:
        self._line.close()
