"""The other end of the wire, with MuJoCo behind it."""

import contextlib
import os
import socket
from collections.abc import Callable

import numpy as np

from sim2real import Refusal
from sim2real.hardware.emulation import Stage
from sim2real.hardware.pacing import Pace
from sim2real.robot.state import JointCommand
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from socket_robot.backend import newest, send


class Emulator:
    def __init__(self, stage: Stage):
        self.robot = SimulatedRobot(find_engine("mujoco"), stage.profile, stage.parameters)
        stage.stack.callback(self.robot.close)
        path, kind = stage.args.socket, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK
        self._door = self._line = stage.stack.enter_context(socket.socket(socket.AF_UNIX, kind))
        try:
            self._door.bind(path)
        except OSError as error:
            raise Refusal(f"Cannot make {path} ({error.strerror}). Name another.") from None
        stage.stack.callback(os.unlink, path)
        self._door.listen()
        self._pace = Pace(self.robot.period)
        self.now, self.counts = 0.0, {"commands": 0, "corrupt_commands": 0}

    @property
    def dropped(self) -> float:
        return self._pace.dropped

    def run(self, go_on: Callable[[], bool]) -> None:
        self._pace.run(self._step, go_on)

    def _step(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._line, _ = self._door.accept()
        if (command := newest(self._line)) is not None:
            self.robot.write(JointCommand(*command.reshape(6, -1)))
            self.counts["commands"] += 1
        state, self.now = self.robot.step(), self.now + self.robot.period
        assert state.imu
        imu = state.imu.orientation, state.imu.angular_velocity, state.imu.linear_acceleration
        joints = state.joint_positions, state.joint_velocities, state.joint_efforts
        send(self._line, np.concatenate([*imu, *joints]))
