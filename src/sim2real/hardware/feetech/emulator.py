"""A simulated arm behind the servos' own bytes, on a pseudo-terminal."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sim2real.hardware import injection
from sim2real.hardware.feetech import packets
from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import LINE
from sim2real.hardware.feetech.faults import BROWNOUT, VICTIM, Injection
from sim2real.hardware.feetech.packets import BROADCAST, Packet, Parser
from sim2real.hardware.feetech.servo import Servo
from sim2real.hardware.feetech.strength import stall_torque, volts_for
from sim2real.hardware.serial_emulator import SerialEmulator
from sim2real.robot.state import JointCommand, Reading
from sim2real.sim.simulated_robot import SimulatedRobot

TEMPERATURE, STANDARD_VOLTAGE, LOW_VOLTAGE = 35, 50, 38  # °C, and 0.1 V
OVERTRAVEL = 0.05  # rad by which each stop lies beyond the URDF's limit
_GARBAGE = bytes.fromhex("00 ff ff ff ff 03 f0 55 ff")
_STORING = (0x06, 0x0A, 0x0B)  # the instructions that reset or recalibrate a servo


class Emulator(SerialEmulator):
    """The arm starts limp, as after switching on, with a calibration in its servos.

    `seed` decides how it was assembled, and so that calibration.
    """

    _injection = Injection

    def __init__(
        self,
        robot: SimulatedRobot,
        port: Path,
        *,
        seed: int = 0,
        injections: Iterable[injection.Injection] = (),
    ):
        super().__init__(robot, port, LINE, injections)
        random, joints = np.random.default_rng(seed), range(len(robot.profile.joints))
        self.servos = [Servo(j + 1, int(random.integers(reg.TURN))) for j in joints]
        for j, servo in enumerate(self.servos):
            self._calibrate(j, servo, int(random.integers(-60, 60)))
            servo.power_up()
        self.calibration = json.dumps(self._stored_calibration(), indent=4)
        """The text of LeRobot's file for this arm."""
        self._parser = Parser()
        self._victim = self.servos[min(VICTIM, len(self.servos) - 1)]
        self._corrupt_one = self._swapped = False
        self._zeros = np.zeros(len(self.servos))
        self._voltage = round(10 * volts_for(self._profile.motors.torque.max()))
        self._stall = self._profile.motors.torque
        self._measured = robot.joint_positions + robot.parameters.encoder_offset
        self._sense(Reading(0, self._measured, self._zeros, joint_efforts=self._zeros))
        self._update_faults()

    def inject(self, name: str, seconds: float = math.inf) -> None:
        if name == "corrupt_packet":
            self._corrupt_one = True
        else:
            brief = name == "brownout" and seconds == math.inf
            super().inject(name, BROWNOUT if brief else seconds)

    def _hear(self, data: bytes) -> bytes:
        before = self._parser.corrupt
        answer = b"".join(map(self._obey, self._parser.feed(data)))
        self.counts["corrupt_commands"] += self._parser.corrupt - before
        return answer

    def _forget(self) -> None:
        self._parser = Parser()

    def _move(self) -> None:
        robot, servos, gains = self.robot, self.servos, self._profile.servo
        errors = np.array([servo.error(robot.period) for servo in servos])
        shares = [servo[reg.TORQUE_LIMIT] * bool(servo[reg.TORQUE_ENABLE]) for servo in servos]
        limit = self._stall * shares / reg.FULL_TORQUE
        errors *= self._stall / self._profile.motors.torque  # Its loop sets a share of the voltage.
        target = np.round(self._measured / reg.COUNT) * reg.COUNT + errors
        robot.write(JointCommand(target, self._zeros, self._zeros, gains.kp, gains.kd, limit))
        self._sense(robot.step())

    def _calibrate(self, j: int, servo: Servo, misjudged: int) -> None:
        """What LeRobot's procedure leaves: centre the joint by eye, then move it to its stops."""
        motors = self._profile.motors
        lower, upper, middle = motors.lower[j], motors.upper[j], reg.TURN // 2 - 1
        if upper - lower > 1.5 * math.pi:  # It takes this joint to turn all the way round.
            servo.home(servo.count(0), middle)
            return
        if self._profile.grips[j]:
            servo.home(servo.count(lower), middle + misjudged)
            servo[reg.MAX_TORQUE] = reg.FULL_TORQUE // 2
        else:
            servo.home(servo.count(0), middle + misjudged)
            lower -= OVERTRAVEL
        servo[reg.RANGE_MIN] = servo.count(lower)
        servo[reg.RANGE_MAX] = servo.count(upper + OVERTRAVEL)

    def _stored_calibration(self) -> dict[str, dict[str, int]]:
        return {
            joint: {
                "id": servo[reg.ID],
                "drive_mode": 0,
                "homing_offset": servo[reg.HOMING_OFFSET],
                "range_min": servo[reg.RANGE_MIN],
                "range_max": servo[reg.RANGE_MAX],
            }
            for joint, servo in zip(self._profile.joints, self.servos, strict=True)
        }

    def _sense(self, reading: Reading) -> None:
        assert reading.joint_efforts is not None
        self._measured, shares = reading.joint_positions, reading.joint_efforts
        columns = self._measured, reading.joint_velocities, shares / self._stall
        for servo, *values in zip(self.servos, *map(np.ndarray.tolist, columns), strict=True):
            servo.sense(*values)

    def _apply_faults(self) -> None:
        faults, victim = self.faults, self._victim
        if ("wrong_calibration" in faults) != self._swapped:
            self._swapped = not self._swapped
            for servo in self.servos:
                servo.remount(300 if self._swapped else -300)
        low = "low_voltage" in faults
        voltage = STANDARD_VOLTAGE if "five_volts" in faults else self._voltage
        self._stall = np.minimum(self._profile.motors.torque, stall_torque(voltage / 10))
        for servo in self.servos:
            servo[reg.TEMPERATURE], servo[reg.STATUS] = TEMPERATURE, low * reg.VOLTAGE_ERROR
            servo[reg.VOLTAGE] = LOW_VOLTAGE if low else voltage
        cutting = victim[reg.MAX_TEMPERATURE] + 1 if "thermal_cutoff" in faults else 0
        hottest = max(self._hottest(faults, TEMPERATURE), cutting)
        victim[reg.TEMPERATURE] = min(255, math.ceil(hottest))
        if "overload" in faults:
            victim[reg.STATUS] |= reg.OVERLOAD_ERROR
        if hottest > victim[reg.MAX_TEMPERATURE]:
            victim[reg.STATUS] |= reg.HEAT_ERROR
            victim[reg.TORQUE_ENABLE] = 0
        if "brownout" in faults:
            victim.power_up()

    def _obey(self, packet: Packet) -> bytes:
        code, data = packet.code, packet.data
        mute = self._victim if self.faults & {"silent_servo", "brownout"} else None
        awake = {servo[reg.ID]: servo for servo in self.servos if servo is not mute}
        if code == packets.SYNC_READ and len(data) > 2:
            answers = b""
            for number in data[2:]:
                if number not in awake:  # Each waits for the one before it.
                    break
                answers += self._answer(awake[number], data[0], data[1])
            return answers
        if code == packets.SYNC_WRITE and len(data) > 2:
            for start in range(2, len(data), data[1] + 1):
                if servo := awake.get(data[start]):
                    self._write(servo, data[0], data[start + 1 : start + 1 + data[1]])
            self.counts["commands"] += 1
            return b""
        answers = b""
        for servo in [s for number, s in awake.items() if packet.id in (number, BROADCAST)]:
            if code == packets.WRITE and data:
                self._write(servo, data[0], data[1:])
                self.counts["commands"] += 1
            self.counts["eeprom_writes"] += code in _STORING
            if code == packets.READ and len(data) == 2 and packet.id != BROADCAST:
                answers += self._answer(servo, *data)
            elif code == packets.PING or (code == packets.WRITE and packet.id != BROADCAST):
                answers += self._answer(servo, 0, 0)
        return answers

    def _write(self, servo: Servo, address: int, data: bytes) -> None:
        self._commanded()
        if "deaf" not in self.faults:
            self.counts["eeprom_writes"] += servo.write(address, data)

    def _answer(self, servo: Servo, address: int, size: int) -> bytes:
        data = bytes(servo.memory[address : address + min(size, packets.MOST_DATA)])
        frame = bytearray(Packet(servo[reg.ID], servo[reg.STATUS], data).encode())
        if servo is self._victim and (self._corrupt_one or "noise" in self.faults):
            self._corrupt_one = False
            frame[-2] ^= 0x10
        return _GARBAGE * ("garbage" in self.faults) + frame
