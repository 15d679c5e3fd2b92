"""A Crazyflie's firmware as cflib meets it, one CRTP packet in each datagram on loopback."""

import contextlib
import itertools
import math
import socket
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.crazyflie import wire
from sim2real.hardware.crazyflie.faults import FlightInjection
from sim2real.hardware.emulator import PacedEmulator
from sim2real.hardware.injection import Injection
from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, command_of
from sim2real.robot.flight.throttle import thrust_at
from sim2real.robot.state import GRAVITY, Reading
from sim2real.sim.flight.multirotor import SimulatedMultirotor

PARAM, COMMANDER, MEMORY, LOG, SETPOINT, SUPERVISOR, PLATFORM, LINK = 2, 3, 4, 5, 7, 9, 13, 15
PROTOCOL, MANUAL = 12, 11
_TYPES = {1: "B", 2: "H", 3: "I", 4: "b", 5: "h", 6: "i", 7: "f", 8: "e"}
_STORED = {"FP16": 7, "uint32_t": 3, "uint16_t": 2}
_NAMES = list(wire.LOGGED)


class Emulator(PacedEmulator):
    """It has the variables that the driver logs, no parameters, and of the setpoints only the
    manual one and the stop. It locks its motors as the firmware's supervisor does.
    """

    _injection = FlightInjection
    robot: SimulatedMultirotor

    def __init__(self, robot: SimulatedMultirotor, port: int, injections: Iterable[Injection] = ()):
        super().__init__(robot, injections)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            self._socket.close()
            raise Refusal(
                f"Cannot listen on port {port} ({error}). Give another --udp-port."
            ) from None
        self._socket.setblocking(False)
        self.uri, self._peer = f"udp://127.0.0.1:{self._socket.getsockname()[1]}", None
        self._blocks: dict[int, list[tuple[int, int]]] = {}  # each variable's type and number
        self._periods: dict[int, int] = {}  # ms, of the blocks that have been started
        self._setpoint, self._heard = CUT, -math.inf
        self.armed = self.locked = self._flew = False
        self.faults: set[str] = set()

    def close(self) -> None:
        self._socket.close()

    def step(self) -> None:
        self.faults = self._faults()
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while True:
                packet, self._peer = self._socket.recvfrom(64)
                if packet and not self.faults & {"link_lost", "commands_lost"}:
                    self._take(packet[0] >> 4, packet[0] & 3, packet[1:])
        silence, command = self.now - self._heard, self._setpoint
        tumbled = rotations.tilt(self.robot.truth.orientation) > 2
        self._flew |= self.armed and bool(command.effort[0])
        self.locked |= self._flew and self.armed and (tumbled or silence > wire.CUTS_AFTER)
        if silence > wire.LEVELS_AFTER:
            command = command_of(command.effort, level=True)
        self.robot.write(command if self.armed and not self.locked else CUT)
        reading = self.robot.step()
        if not self.faults & {"link_lost", "states_lost"}:
            self._log(reading, tumbled)

    def _take(self, port: int, channel: int, data: bytes) -> None:
        try:
            if port in (SETPOINT, COMMANDER):
                self._take_setpoint(port, data)
            elif port == SUPERVISOR and data[0] == 1:
                self.armed, self._flew = bool(data[1]), False
                self._commanded()
            elif (reply := self._reply(port, channel, data)) is not None:
                self._send(port, channel, reply)
        except (struct.error, IndexError):
            self.counts["corrupt_commands"] += 1

    def _take_setpoint(self, port: int, data: bytes) -> None:
        self._setpoint, self._heard = CUT, self.now
        self.counts["commands"] += 1
        if port == SETPOINT and data[0] == MANUAL:
            roll, pitch, yaw, throttle, rates = struct.unpack("<fffH?", data[1:])
            assert self._profile.rotors
            thrust = float(thrust_at(self._profile.rotors, throttle / wire.FULL))
            self._setpoint = command_of(
                np.append(thrust, np.radians([roll, -pitch, yaw])), not rates
            )

    def _reply(self, port: int, channel: int, data: bytes) -> bytes | None:
        if port == LINK:
            return {0: data, 1: b"Bitcraze Crazyflie"}.get(channel)
        if (port, channel) == (PLATFORM, 1):
            return bytes([0, PROTOCOL])
        if (port, channel) == (MEMORY, 0):
            return bytes([data[0], 0])
        if port in (LOG, PARAM) and not channel and data[0] == 3:
            return struct.pack("<BHI", 3, len(_NAMES) * (port == LOG), port)
        if (port, channel) == (LOG, 0):
            name = _NAMES[int.from_bytes(data[1:3], "little")]
            return (
                data[:3]
                + bytes([_STORED[wire.LOGGED[name]]])
                + f"{name}.".replace(".", "\0").encode()
            )
        if (port, channel) == (LOG, 1):
            return self._set_log(data[0], sum(data[1:2]), data[2:])
        return None

    def _set_log(self, order: int, block: int, rest: bytes) -> bytes:
        if order == 5:
            self._blocks, self._periods = {}, {}
        elif order in (6, 7):
            self._blocks.setdefault(block, []).extend(struct.iter_unpack("<BH", rest))
        elif order == 3 and block in self._blocks:
            self._periods[block] = 10 * max(rest[0], 1)
        else:
            self._periods.pop(block, None)
        return bytes([order, block, 0])

    def _log(self, reading: Reading, tumbled: bool) -> None:
        imu, millis = reading.imu, round(1000 * self.now)
        assert imu and imu.orientation is not None
        info = (
            wire.LOCKED if self.locked else wire.CAN_ARM | self.armed * (wire.ARMED | wire.CAN_FLY)
        )
        volts = 3.0 if "battery_empty" in self.faults else self.robot.rotors.volts.item()
        sensed = itertools.chain(
            np.degrees(imu.angular_velocity), imu.linear_acceleration / GRAVITY
        )
        values: list[Any] = [*sensed, wire.pack_orientation(imu.orientation), volts]
        values.append(info | wire.TUMBLED * tumbled)
        for block, period in self._periods.items():
            if millis % period < 1000 * self.robot.period:
                kinds, numbers = zip(*self._blocks[block], strict=True)
                form = "<" + "".join(_TYPES[kind & 15] for kind in kinds)
                data = struct.pack(form, *(values[number] for number in numbers))
                self._send(LOG, 2, bytes([block]) + (millis % 2**24).to_bytes(3, "little") + data)

    def _send(self, port: int, channel: int, data: bytes) -> None:
        if self._peer:
            self._socket.sendto(bytes([port << 4 | channel]) + data, self._peer)
