"""A simulated LEAP hand behind its servos' own bytes, on a pseudo-terminal."""

import math
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sim2real.hardware import injection
from sim2real.hardware.dynamixel import packets
from sim2real.hardware.dynamixel import registers as reg
from sim2real.hardware.dynamixel.faults import VICTIM, Injection
from sim2real.hardware.dynamixel.servo import Servo
from sim2real.hardware.serial_emulator import SerialEmulator
from sim2real.robot.state import Array, JointCommand
from sim2real.sim.simulated_robot import SimulatedRobot

TEMPERATURE, VOLTAGE = 35, 50  # °C, and 0.1 V
CURL, CURL_SECONDS = 0.9, 4.0  # rad, and from flat to flat


class Emulator(SerialEmulator):
    """The hand starts limp, as after switching on. Its D gain is the profile's, whatever is set."""

    _injection = Injection

    def __init__(
        self, robot: SimulatedRobot, port: Path, injections: Iterable[injection.Injection] = ()
    ):
        super().__init__(robot, port, reg.LINE, injections)
        self.servos = [Servo(number) for number in range(len(robot.profile.joints))]
        self._parser, self._victim = packets.Parser(), self.servos[VICTIM]
        self._zeros = np.zeros(len(self.servos))
        self._signs, self._horns = self._zeros + 1, self._zeros.copy()
        self._update_faults()
        measured = robot.joint_positions + robot.parameters.encoder_offset
        self._sense(measured, self._zeros, self._zeros)
        for servo in self.servos:
            servo.power_up()

    def _hear(self, data: bytes) -> bytes:
        self._parser.corrupt = 0
        answer = b"".join(self._obey(*packet) for packet in self._parser.feed(data))
        self.counts["corrupt_commands"] += self._parser.corrupt
        self.counts["eeprom_writes"] = sum(servo.stored for servo in self.servos)
        return answer

    def _forget(self) -> None:
        self._parser = packets.Parser()

    def _apply_faults(self) -> None:
        faults, victim = self.faults, self._victim
        self._signs[VICTIM : VICTIM + 3] = -1 if "backwards_finger" in faults else 1
        self._horns[VICTIM] = math.pi / 2 * ("turned_horn" in faults)
        for servo in self.servos:
            servo[reg.TEMPERATURE], servo[reg.VOLTAGE] = TEMPERATURE, VOLTAGE
        victim[reg.TEMPERATURE] = min(255, math.ceil(self._hottest(faults, TEMPERATURE)))
        victim[reg.HARDWARE_ERROR] |= reg.OVERLOAD_ERROR * ("overload" in faults)
        if "brownout" in faults:
            victim.power_up()
            self.inject("brownout", 0)

    def _move(self) -> None:
        robot, gains, stops = self.robot, self._profile.servo, self._profile.motors
        for servo in self.servos:
            servo.step(robot.period)
        wanted, limit = np.array([servo.drive() for servo in self.servos]).T
        # The simulated servos have the profile's gain, so the error is scaled to the register's.
        target = self._measured + self._signs * wanted / gains.kp
        if "curling" in self.faults and not limit.any():
            curl = CURL * math.sin(math.pi * self.now / CURL_SECONDS) ** 2
            target, limit = curl * (stops.lower > -CURL), self._profile.allowed.torque
        robot.write(JointCommand(target, self._zeros, self._zeros, gains.kp, gains.kd, limit))
        reading = robot.step()
        assert reading.joint_efforts is not None
        self._sense(reading.joint_positions, reading.joint_velocities, reading.joint_efforts)

    def _sense(self, positions: Array, velocities: Array, torques: Array) -> None:
        self._measured = positions
        rows = self._signs * np.array([positions, velocities, torques])
        rows[0] += self._horns
        for servo, values in zip(self.servos, rows.T.tolist(), strict=True):
            servo.sense(*values)

    def _obey(self, target: int, instruction: int, data: bytes) -> bytes:
        awake = dict(enumerate(self.servos))
        if "silent_servo" in self.faults:
            del awake[VICTIM]
        for servo in awake.values():
            servo.quiet = 0
        address, size = struct.unpack_from("<HH", data.ljust(4, b"\0"))
        answers = b""
        if instruction == packets.SYNC_WRITE:
            self.counts["commands"] += 1
            for start in range(4, len(data) - size, size + 1):
                if data[start] in awake:
                    self._write(awake[data[start]], address, data[start + 1 :][:size])
        elif instruction == packets.SYNC_READ:
            for number in data[4:]:
                if number not in awake:  # Each waits for the one before it.
                    break
                answers += self._read(awake[number], address, size)
        elif instruction == packets.PING:
            for servo in (
                s for number, s in awake.items() if target in (number, packets.BROADCAST)
            ):
                answers += self._answer(servo, 0, bytes(servo.memory[:2] + servo.memory[6:7]))
        elif target in awake:
            answers = self._obey_alone(awake[target], instruction, address, size, data[2:])
        return answers

    def _obey_alone(
        self, servo: Servo, instruction: int, address: int, size: int, data: bytes
    ) -> bytes:
        if instruction == packets.READ:
            return self._read(servo, address, size)
        if instruction == packets.WRITE:
            self.counts["commands"] += 1
            return self._answer(servo, self._write(servo, address, data))
        if instruction == packets.REBOOT:
            servo.power_up()
        return self._answer(servo, packets.INSTRUCTION_ERROR * (instruction != packets.REBOOT))

    def _write(self, servo: Servo, address: int, data: bytes) -> int:
        self._commanded()
        return 0 if "deaf" in self.faults else servo.write(address, data)

    def _read(self, servo: Servo, address: int, size: int) -> bytes:
        if address + size > len(servo.memory):
            return self._answer(servo, packets.ACCESS_ERROR)
        return self._answer(servo, 0, bytes(servo.memory[address : address + size]))

    def _answer(self, servo: Servo, error: int, data: bytes = b"") -> bytes:
        alert = reg.ALERT * bool(servo[reg.HARDWARE_ERROR])
        frame = packets.status(servo[reg.ID], error | alert, data)
        if servo is self._victim and "noise" in self.faults:
            return frame[:-3] + bytes([frame[-3] ^ 0x10]) + frame[-2:]
        return frame
