"""The control table that the XC330 and the XL330 share, from ROBOTIS's e-manual."""

import math
from typing import NamedTuple

from sim2real.hardware.serial_port import Line

LINE = Line(4_000_000, "hand", "leap")
COUNT = math.tau / 4096  # rad
FLAT = 2048  # the count of each joint of a flat LEAP hand
SPEED_UNIT = 0.229 * math.tau / 60  # rad/s
WATCHDOG_UNIT, TRIPPED = 0.02, -1  # s; and what the watchdog reads once it has stopped the servo
CURRENT_BASED_POSITION = 5  # of MODE
REVERSE, ON_BY_GOAL = 0x01, 0x08  # of DRIVE_MODE
ON_AT_START = 0x01  # of STARTUP
ALERT = 0x80  # of an answer's error byte: HARDWARE_ERROR is set
VOLTAGE_ERROR, HEAT_ERROR, SHOCK_ERROR, OVERLOAD_ERROR = 0x01, 0x04, 0x10, 0x20


class Register(NamedTuple):
    """Little-endian, and in two's complement if it is signed."""

    address: int
    size: int = 1
    signed: bool = False

    @property
    def end(self) -> int:
        return self.address + self.size


class Table:
    """One servo's memory, or what is known of it."""

    def __init__(self) -> None:
        self.memory = bytearray(TEMPERATURE.end)

    def __getitem__(self, register: Register) -> int:
        own = self.memory[register.address : register.end]
        return int.from_bytes(own, "little", signed=register.signed)

    def __setitem__(self, register: Register, value: int) -> None:
        self.memory[register.address : register.end] = encode(register, value)


def encode(register: Register, value: int) -> bytes:
    return value.to_bytes(register.size, "little", signed=register.signed)


# The EEPROM, which can be written only while the torque is off.
MODEL = Register(0, 2)
ID = Register(7)
RETURN_DELAY = Register(9)  # 2 µs
DRIVE_MODE = Register(10)
MODE = Register(11)
TEMPERATURE_LIMIT = Register(31)  # °C
CURRENT_LIMIT = Register(38, 2)  # mA
STARTUP = Register(60)

TORQUE_ENABLE = Register(64)
HARDWARE_ERROR = Register(70)
D_GAIN, I_GAIN, P_GAIN = Register(80, 2), Register(82, 2), Register(84, 2)
WATCHDOG = Register(98, 1, True)
GOAL_CURRENT = Register(102, 2, True)  # mA: in this mode, a cap
PROFILE_ACCELERATION, PROFILE_VELOCITY = Register(108, 4), Register(112, 4)  # 0 for no ramp
GOAL = Register(116, 4, True)
CURRENT = Register(126, 2, True)  # mA
SPEED = Register(128, 4, True)
POSITION = Register(132, 4, True)
VOLTAGE = Register(144, 2)  # 0.1 V
TEMPERATURE = Register(146)  # °C
