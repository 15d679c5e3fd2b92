"""Gazebo Harmonic with DART, in a process of its own that steps only when it is told to."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.state import Array
from sim2real.sim.engine import BaseState, Engine, Force, Scene, require_screen
from sim2real.sim.gazebo_install import find_gazebo
from sim2real.sim.gazebo_world import write_world
from sim2real.sim.scene_urdf import ankle_name, body_name, joint_name, sole_name

TIMEOUT = 120.0  # s on the wall clock, for the start and for each step
_IN_THE_AIR = 0.01  # N. A load cell also feels the sole's own small mass swing.


class GazeboEngine(Engine):
    name, armature_in_links = "gazebo", True

    def __init__(self, scene: Scene):
        if scene.layout:
            raise Refusal("Gazebo has no tabletop and no camera here. Use pybullet or mujoco.")
        installation = find_gazebo()
        joints, feet = range(len(scene.profile.joints)), range(len(scene.profile.feet))
        self._fixed_base = scene.fixed_base
        self._push, self._forces = np.zeros(3), np.zeros(0)
        start = [scene.pose, np.zeros(len(joints)), np.zeros(len(feet))]
        start += [scene.position, scene.orientation, np.zeros(3), np.zeros(3)]
        ends = np.cumsum([len(part) for part in start]).tolist()
        self._parts = list(map(slice, [0, *ends], ends))
        self._state = np.concatenate(start)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(TIMEOUT)
        with tempfile.TemporaryDirectory(prefix="sim2real-gazebo-") as folder:
            setup = {
                "world": str(write_world(scene, Path(folder))),
                "timestep": scene.timestep,
                "pose": scene.pose.tolist(),
                "bodies": list(map(body_name, range(len(scene.profile.description.bodies)))),
                "joints": [joint_name(j) for j in joints],
                "soles": [sole_name(f) for f in feet],
                "ankles": [f"/{ankle_name(f)}" for f in feet],
                "gui": scene.gui,
                "parent": os.getpid(),
            }
            server = Path(__file__).with_name("gazebo_server.py")
            with theirs:
                self.process = subprocess.Popen(
                    [installation.python, "-I", server, str(theirs.fileno()), json.dumps(setup)],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    env=installation.environment(),
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # out of reach of the terminal's Ctrl-C
                )
            self._end = weakref.finalize(
                self, _end, os.getpid(), self.process, self._channel, self._log
            )
            self._exchange(b"", 1)

    @staticmethod
    def require(gui: bool) -> None:
        installation = find_gazebo()
        require_screen(gui)
        if gui and not installation.has_gui:
            raise Refusal(
                f"Gazebo's GUI needs the library of `gz sim`, which {installation.prefix} lacks. "
                "Install that command there, or run without the GUI."
            )

    def step(self, torque: Array) -> None:
        request = np.concatenate([torque, self._push, [self._forces.size], self._forces]).tobytes()
        self._push = np.zeros(3)
        self._state = np.frombuffer(self._exchange(request, self._state.nbytes))

    def joints(self) -> tuple[Array, Array]:
        return self._state[self._parts[0]].copy(), self._state[self._parts[1]].copy()

    def base(self) -> BaseState:
        position, orientation, linear, angular = (self._state[p].copy() for p in self._parts[3:])
        return BaseState(position, orientation, linear + self._push, angular)

    def foot_forces(self) -> Array:
        forces = self._state[self._parts[2]]
        return np.where(forces > _IN_THE_AIR, forces, 0.0)

    def push(self, velocity: Array) -> None:
        if not self._fixed_base:
            self._push = self._push + velocity

    def exert(self, forces: Sequence[Force]) -> None:
        self._forces = np.ravel([(force.body, *force.point, *force.vector) for force in forces])

    def close(self) -> None:
        self._end()

    def _exchange(self, request: bytes, size: int) -> bytes:
        reply, problem = b"", "stopped"
        try:
            self._channel.sendall(request)
            while len(reply) < size and (part := self._channel.recv(size - len(reply))):
                reply += part
        except TimeoutError:
            problem = f"gave no answer for {TIMEOUT:.0f} s"
        except OSError:
            pass
        if len(reply) == size:
            return reply
        said = "" if self._log.closed else _last_words(self._log)
        self.close()
        raise Refusal(
            f"Gazebo {problem}{said}. If this happens again, install it afresh with "
            "'make gazebo', or use another engine."
        )


def _last_words(log: IO[bytes]) -> str:
    log.seek(max(log.seek(0, os.SEEK_END) - 4096, 0))
    lines = re.sub(r"\x1b\[[0-9;]*m", "", log.read().decode(errors="replace")).strip().splitlines()
    errors = [line for line in lines if "[Err]" in line or "Error" in line] or lines[-1:]
    return f" ({errors[0].strip()[:300]})" if errors else ""


def _end(
    owner: int, process: "subprocess.Popen[bytes]", channel: socket.socket, log: IO[bytes]
) -> None:
    # It holds nothing worth saving. A forked copy of the engine leaves it to its owner.
    if os.getpid() == owner and process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    channel.close()
    log.close()
