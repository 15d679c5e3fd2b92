"""The process that holds gz-sim. Gazebo's own Python runs it, so it cannot import our package.

Its arguments are a socket's descriptor and the set-up as JSON. Once the world is loaded it sends
one byte. Then each request of doubles (torques, a push, and how many more follow: for each force
its body, point and vector) gets one step and one reply of doubles (positions, velocities, foot
forces; the base's position, orientation, linear and angular velocity).
With no arguments it is the GUI.
"""

import ctypes
import json
import os
import queue
import runpy
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_WRENCH_FORCE = 2  # the field's number in gz.msgs.Wrench


def protobuf_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Numbers and contents, for a message of doubles and of parts shorter than 16 kB."""
    at = 0
    while at < len(message):
        number, kind = divmod(message[at], 8)
        at, size = at + 1, 8
        if kind == 2:
            at, size = at + 1, message[at]
            if size >= 128:
                at, size = at + 1, size - 128 + 128 * message[at]
        yield number, message[at : at + size]
        at += size


def wrench_force(message: bytes) -> list[float]:
    """The force in a serialized gz.msgs.Wrench, which leaves out what is zero."""
    vector = dict(protobuf_fields(dict(protobuf_fields(message)).get(_WRENCH_FORCE, b"")))
    return [struct.unpack("<d", vector.get(number, bytes(8)))[0] for number in (2, 3, 4)]


def start_transport() -> ctypes.CDLL:
    """gz-transport's C interface, since its Python bindings are not packaged everywhere.

    A process's first node opens the discovery ports, on every address whatever GZ_IP says.
    """
    library = ctypes.CDLL("libgz-transport13.so.13")
    library.gzTransportNodeCreate.restype = ctypes.c_void_p
    loopback = runpy.run_path(str(Path(__file__).parents[1] / "loopback.py"))
    with loopback["new_sockets_on_loopback"]():
        library.gzTransportNodeCreate(None)
    return library


class LoadCell:
    """A force-torque sensor's topic. gz.sim8 can return neither a wrench nor a contact."""

    def __init__(self, library: ctypes.CDLL, topic: str):
        pointer = ctypes.c_void_p
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._callback = ctypes.CFUNCTYPE(None, pointer, ctypes.c_size_t, pointer, pointer)(
            lambda data, size, *_: self._messages.put(ctypes.string_at(data, size))
        )
        node = pointer(library.gzTransportNodeCreate(None))
        if library.gzTransportSubscribe(node, topic.encode(), self._callback, None):
            raise RuntimeError(f"cannot subscribe to {topic}")

    def next_force(self) -> list[float]:
        """There is one for each step."""
        return wrench_force(self._messages.get(timeout=30))


class Simulation:
    def __init__(self, setup: dict[str, Any]):
        from gz import math7, sim8  # Without math7, a pose cannot cross into Python.

        self._gz, self._vector, self._setup = sim8, math7.Vector3d, setup
        transport = start_transport()
        self._cells = [LoadCell(transport, topic) for topic in setup["ankles"]]
        self._ecm: Any = None
        self._request: tuple[float, ...] = ()
        self._forces: list[tuple[float, ...]] = []
        self._fixture = sim8.TestFixture(setup["world"])
        self._fixture.on_pre_update(self._before_step)
        self._fixture.finalize()
        self._server = self._fixture.server()
        if not self._server.has_entity(setup["bodies"][0], 0):
            raise RuntimeError("the robot did not load")

    def step(self, request: tuple[float, ...], forces: list[tuple[float, ...]]) -> list[float]:
        self._request, self._forces = request, forces
        if not self._server.run(True, 1, False):
            raise RuntimeError("the server has stopped")
        ecm, base = self._ecm, self._base
        state = [joint.position(ecm)[0] for joint in self._joints]
        state += [joint.velocity(ecm)[0] for joint in self._joints]
        for sole, cell in zip(self._soles, self._cells, strict=True):
            force = sole.world_pose(ecm).rot().rotate_vector(self._vector(*cell.next_force()))
            state.append(max(force.z(), 0.0))
        pose = base.world_pose(ecm)
        turn = pose.rot()
        state += [pose.x(), pose.y(), pose.z(), turn.x(), turn.y(), turn.z(), turn.w()]
        for velocity in (base.world_linear_velocity(ecm), base.world_angular_velocity(ecm)):
            state += [velocity.x(), velocity.y(), velocity.z()]
        return state

    def _before_step(self, info: Any, ecm: Any) -> None:
        if self._ecm is None:
            self._find_parts(ecm)
        *torques, x, y, z = self._request
        for joint, torque in zip(self._joints, torques, strict=True):
            joint.set_force(ecm, [torque])
        if x or y or z:
            # Setting a velocity would switch off forces for this step, so this is an impulse.
            for link in self._links:
                rate = link.world_inertial(ecm).mass_matrix().mass() / self._setup["timestep"]
                link.add_world_force(ecm, self._vector(rate * x, rate * y, rate * z))
        for body, *numbers in self._forces:
            link, point = self._bodies[int(body)], self._vector(*numbers[:3])
            force = self._vector(*numbers[3:])
            # A wrench acts at the origin of the link's frame.
            arm = link.world_pose(ecm).rot().rotate_vector(point)
            link.add_world_wrench(ecm, force, arm.cross(force))

    def _find_parts(self, ecm: Any) -> None:
        gz, setup = self._gz, self._setup
        model = gz.Model(gz.World(gz.world_entity(ecm)).model_by_name(ecm, "robot"))
        self._ecm = ecm
        self._joints = [gz.Joint(model.joint_by_name(ecm, name)) for name in setup["joints"]]
        self._soles = [gz.Link(model.link_by_name(ecm, name)) for name in setup["soles"]]
        self._bodies = [gz.Link(model.link_by_name(ecm, name)) for name in setup["bodies"]]
        self._base = self._bodies[0]
        self._links = [gz.Link(entity) for entity in model.links(ecm)]
        for link in (self._base, *self._soles):
            link.enable_velocity_checks(ecm, True)
        for joint, angle in zip(self._joints, setup["pose"], strict=True):
            joint.enable_position_check(ecm, True)
            joint.enable_velocity_check(ecm, True)
            joint.reset_position(ecm, [angle])


def serve(channel: socket.socket, setup: dict[str, Any]) -> None:
    if setup["gui"]:
        prctl = ctypes.CDLL(None).prctl
        subprocess.Popen(
            [sys.executable, "-I", __file__],
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    threading.Thread(target=_end_with, args=(setup["parent"],), daemon=True).start()
    simulation = Simulation(setup)
    channel.sendall(b"\1")
    request = struct.Struct(f"{len(setup['joints']) + 4}d")
    while len(data := channel.recv(request.size, socket.MSG_WAITALL)) == request.size:
        *numbers, more = request.unpack(data)
        forces = channel.recv(8 * int(more), socket.MSG_WAITALL) if more else b""
        state = simulation.step(tuple(numbers), list(struct.iter_unpack("7d", forces)))
        channel.sendall(struct.pack(f"{len(state)}d", *state))


def show_gui() -> None:
    """The call that `gz sim -g` makes, here so that the GUI's sockets are on loopback too."""
    start_transport()
    ctypes.CDLL("libgz-sim8-gz.so.8", ctypes.RTLD_GLOBAL).runGui(b"", b"", 0, b"", b"")


def _end_with(parent: int) -> None:
    # The socket's end of file is not enough: a fork of the parent may hold it open.
    while os.getppid() == parent:
        time.sleep(0.25)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__" and len(sys.argv) == 1:
    show_gui()
elif __name__ == "__main__":
    # gz-sim stops on these, and the robot has yet to sit down. Every thread inherits the mask.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        serve(connection := socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2]))
    except Exception:
        traceback.print_exc()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # It leads its own group, which has the GUI in it.
