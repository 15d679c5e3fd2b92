"""What the guardian sends in the driver's place, and the memory that the two share."""

import mmap
from enum import IntEnum

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety import validity
from sim2real.safety.fallback import Fallback, is_limp
from sim2real.safety.limits import Limits
from sim2real.safety.torque import limit_torque, limit_unseen
from sim2real.safety.watches import TiltWatch

PATIENCE = 0.75  # of the profile's state_timeout: how long the guardian lets the driver be silent
HASTE = 0.008  # s of that patience which are left once the monitor has stopped the robot


class Order(IntEnum):
    """What the guardian has begun and a driver that wakes must not undo."""

    NONE = 0
    LOWER = 1
    DAMP = 2


class Slot:
    """The start of a file that both processes map. Each cell has one writer."""

    SIZE = mmap.PAGESIZE

    def __init__(self, descriptor: int, joints: int):
        self._cells = np.frombuffer(mmap.mmap(descriptor, self.SIZE))
        self.table = self._cells[2 : 2 + 6 * joints].reshape(6, joints)
        """The driver's last command."""

    @property
    def order(self) -> Order:
        return Order(int(self._cells[0]))

    @order.setter
    def order(self, order: Order) -> None:
        self._cells[0] = order

    @property
    def sent(self) -> float:
        """How many commands the guardian has sent."""
        return float(self._cells[1])

    def count(self) -> None:
        self._cells[1] += 1


class Standby:
    """Its time is the driver's silence."""

    def __init__(self, profile: Profile, limits: Limits, slot: Slot):
        self._profile, self._limits, self._slot = profile, limits, slot
        self._keys, self._tilt = profile.keys.hazards, TiltWatch(profile)
        self._positions = profile.keys.poses.rest
        self._velocities = np.zeros_like(self._positions)
        self._fallback: Fallback | None = None
        self._silence, self._seen, self._stopped = 0.0, -np.inf, False

    def hear_driver(self) -> None:
        """Only a limp command takes the motors back from a descent or a stop."""
        if is_limp(JointCommand(*self._slot.table)):
            self._slot.order, self._stopped = Order.NONE, False
        if not self._slot.order:
            self._fallback, self._silence, self._seen = None, 0.0, -np.inf

    def hear_stop(self) -> None:
        self._stopped = True

    @property
    def wary(self) -> bool:
        """Whether the driver may be missing a stop."""
        return self._silence >= HASTE

    def due(self, seconds: float, gone: bool) -> bool:
        """Let time pass. Whether the guardian is to send, for a driver that is silent or `gone`."""
        self._silence += seconds
        late = self._silence >= PATIENCE * self._keys.state_timeout
        return gone or late or (self._stopped and self.wary)

    def observe(self, reading: Reading) -> None:
        assert reading.imu is not None
        flawed = validity.joint_flaw(reading, self._profile) or validity.imu_flaw(reading.imu)
        if not flawed:
            self._positions, self._velocities = reading.joint_positions, reading.joint_velocities
            self._seen = self._silence
        self._stopped |= bool(flawed or self._tilt.update(reading.imu, np.inf))

    def command(self, gone: bool) -> JointCommand:
        now, slot, limits = self._silence, self._slot, self._limits
        fallback = self._fallback = self._fallback or Fallback(
            self._profile, limits, JointCommand(*slot.table.copy())
        )
        fallback.brace(now)
        if gone or now > self._keys.state_timeout + self._keys.ride_out:
            fallback.lower(now)
        fallback.advance(now)
        slot.order = Order.DAMP if self._stopped else Order(fallback.lowering)
        q, dq = self._positions, self._velocities
        if self._stopped or fallback.down:
            command = limits.safe_state(q, dq)
        else:
            command = fallback.command(now)
        blind = now - self._seen > self._keys.state_timeout
        return for_motors(command, q, dq, blind, limits, self._profile)


def for_motors(
    command: JointCommand, q: Array, dq: Array, blind: bool, limits: Limits, profile: Profile
) -> JointCommand:
    """Within its torque limit. It is `blind` if the state is an old one."""
    if blind and not is_limp(command):
        return limit_unseen(command, (q, profile.keys.poses.rest), profile.motors.torque)
    return limit_torque(command, q, dq, limits, profile.motors.torque)
