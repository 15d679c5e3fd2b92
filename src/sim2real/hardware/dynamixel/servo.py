"""One emulated XC330's control table, as ROBOTIS's e-manual describes it."""

from sim2real.hardware.dynamixel import packets
from sim2real.hardware.dynamixel import registers as reg
from sim2real.hardware.dynamixel.motors import MOTORS, XC330

MOTOR = MOTORS[XC330]
_FACTORY = {reg.MODEL: XC330, reg.MODE: 3, reg.TEMPERATURE_LIMIT: 70, reg.CURRENT_LIMIT: 2352}
_RAM, _GOALS = reg.TORQUE_ENABLE.address, 100  # where each begins


class Servo(reg.Table):
    """As it leaves the factory, but with its id, the hand's baud rate and no return delay."""

    def __init__(self, number: int):
        super().__init__()
        self.stored = 0
        """How often its EEPROM was written."""
        self.quiet = 0.0
        """s since it heard a packet."""
        for register, value in (_FACTORY | {reg.ID: number}).items():
            self[register] = value
        self.power_up()

    def power_up(self) -> None:
        """Limp, and with nothing to cap its current."""
        self.memory[_RAM : reg.CURRENT.address] = bytes(reg.CURRENT.address - _RAM)
        self[reg.GOAL] = self[reg.POSITION]
        self._forget_tuning()

    def write(self, address: int, data: bytes) -> int:
        """Returns the error of its answer."""
        end, before = address + len(data), bytes(self.memory)
        if not (reg.ID.address < address < end <= reg.GOAL.end):
            return packets.ACCESS_ERROR
        if address < _RAM and self[reg.TORQUE_ENABLE]:
            return packets.ACCESS_ERROR
        if self[reg.WATCHDOG] == reg.TRIPPED and end > _GOALS:
            return packets.RANGE_ERROR
        self.memory[address:end] = data
        if abs(self[reg.GOAL_CURRENT]) > self[reg.CURRENT_LIMIT] and address >= _RAM:
            self.memory[:] = before
            return packets.RANGE_ERROR
        self.stored += address < _RAM
        if self[reg.MODE] != before[reg.MODE.address]:
            self._forget_tuning()
        return 0

    def step(self, seconds: float) -> None:
        """Its own protections."""
        self.quiet += seconds
        if self[reg.TEMPERATURE] > self[reg.TEMPERATURE_LIMIT]:
            self[reg.HARDWARE_ERROR] |= reg.HEAT_ERROR
        if self[reg.HARDWARE_ERROR] & ~reg.VOLTAGE_ERROR:
            self[reg.TORQUE_ENABLE] = 0
        if self[reg.TORQUE_ENABLE] and 0 < self[reg.WATCHDOG] * reg.WATCHDOG_UNIT < self.quiet:
            self[reg.WATCHDOG], self[reg.GOAL] = reg.TRIPPED, self[reg.POSITION]

    def sense(self, angle: float, velocity: float, torque: float) -> None:
        self[reg.POSITION] = reg.FLAT + round(angle / reg.COUNT)
        self[reg.SPEED] = round(velocity / reg.SPEED_UNIT)
        self[reg.CURRENT] = round(torque / MOTOR.torque) * bool(self[reg.TORQUE_ENABLE])

    def drive(self) -> tuple[float, float]:
        """N·m that its P gain asks for, and the most that it gives."""
        capped = self[reg.MODE] == reg.CURRENT_BASED_POSITION
        most = abs(self[reg.GOAL_CURRENT if capped else reg.CURRENT_LIMIT])
        wanted = self[reg.P_GAIN] / 128 * (self[reg.GOAL] - self[reg.POSITION])
        return MOTOR.torque * wanted, MOTOR.torque * most * bool(self[reg.TORQUE_ENABLE])

    def _forget_tuning(self) -> None:
        self[reg.P_GAIN], self[reg.D_GAIN] = 1100, 500
        self[reg.GOAL_CURRENT] = self[reg.CURRENT_LIMIT]
