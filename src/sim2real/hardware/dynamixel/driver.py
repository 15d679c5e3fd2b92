"""A LEAP hand as a Backend.

No servo has torque before its current is capped, its goal is where it is, and its bus watchdog is
set. So a hand whose driver dies stops, and presses no harder than the cap.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.dynamixel import checks
from sim2real.hardware.dynamixel import registers as reg
from sim2real.hardware.dynamixel.bus import Bus
from sim2real.hardware.dynamixel.motors import MOTORS, Motor, angles, counts
from sim2real.hardware.dynamixel.mounting import misplaced, named
from sim2real.hardware.findings import Finding
from sim2real.hardware.serial_port import REAL_TIME, Port, Timing
from sim2real.hardware.serial_servos import SerialServos, require_none
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.limits import Limits

LEAD = 0.35  # rad by which a goal may differ from the joint's position
LOOK = 10  # polls from one reading of the servos' settings to the next
ATTEMPTS = 6  # at a setting, any of whose packets may be lost
NEAR = 30  # counts by which a limp finger may move while its goal is set

Settings = Mapping[reg.Register, Sequence[int]]
"""A value for each servo."""


class Dynamixel(SerialServos[Bus]):
    def __init__(self, profile: Profile, limits: Limits, port: str, timing: Timing = REAL_TIME):
        super().__init__(profile, limits, port, timing)
        self._servos = len(profile.joints)
        # It outlasts a pause that the monitor rides out.
        self._watchdog = min(math.ceil((self._timeout + self._ride_out) / reg.WATCHDOG_UNIT), 127)
        self._motors: list[Motor] = []
        self._goals, self._unlooked = profile.keys.poses.rest, 0
        self._failing_since = 0.0
        self._eased: dict[int, int] = {}  # goals by id, from a fault to the next arming
        self.doubts: list[Finding] = []
        """What `connect` found that does not bar a run."""

    def close(self) -> None:
        """The torque goes off: a limp hand does not fall, and a gripping one would heat."""
        with self._lock:
            self.holding = True
            if self._bus and self.engaged:
                with self._noting_unplugged():
                    self.engaged = not self._set(self._bus, self._for_all(reg.TORQUE_ENABLE, 0))
                    self.parting = "The hand's torque is off."
            if self.engaged:
                self.parting = "The servos may still hold their torque. Cut the hand's power."
            self._drop()

    def _open(self) -> Bus:
        self._eased = {}
        return Bus(Port(self._path, reg.LINE), self._timing, self._servos, self.counts)

    def _verify(self, bus: Bus) -> None:
        require_none(checks.identity_problems(bus, self._profile))
        self._motors = [MOTORS[table[reg.MODEL]] for table in bus.tables]
        self.doubts = list(checks.doubts(bus.tables, self._profile))

    def _poll(self, bus: Bus, first: reg.Register = reg.CURRENT) -> bool:
        if bus.alerted or self._unlooked >= LOOK - 1:
            first = min(first, reg.TORQUE_ENABLE)
        corrupt, missing = self.counts["corrupt_packets"], bus.read(first, self._patience)
        now, tables, driving = self._clock(), bus.tables, not self.holding
        if missing:
            self._fail(missing, self.counts["corrupt_packets"] > corrupt, now)
        else:
            self._unlooked = self._unlooked + 1 if first == reg.CURRENT else 0
            self._state_time, self._failures = now, 0
            self.volts = min(table[reg.VOLTAGE] for table in tables) / 10
            self.counts["states"] += 1
            self._reading.append(self._decode(tables, now))
        self._watch(bus)
        if driving and self.holding:
            self._ease(bus, missing)
        bus.write(reg.GOAL, self._eased)  # At every poll, since a faulty bus loses packets.
        return not missing

    def _ease(self, bus: Bus, missing: list[int]) -> None:
        """No command will take the pressure off now, and polls keep the watchdogs from it."""
        for servo in missing:  # Each by itself, since a silent one hides those after it.
            bus.read(reg.CURRENT, self._patience / 4, [servo])
        self._eased = {j: table[reg.POSITION] for j, table in enumerate(bus.tables)}

    def _decode(self, tables: list[reg.Table], now: float) -> Reading:
        columns = reg.SPEED, reg.CURRENT, reg.TORQUE_ENABLE, reg.TEMPERATURE
        speed, current, on, heat = np.array([[t[c] for t in tables] for c in columns], float)
        return Reading(
            self._stamp(now),
            angles(tables),
            speed * reg.SPEED_UNIT,
            joint_efforts=current * on * [motor.torque for motor in self._motors],
            motor_temperatures=heat,
        )

    def _fail(self, missing: list[int], corrupt: bool, now: float) -> None:
        if not self._failures:
            self._failing_since = now
        self._failures += 1
        if now - self._failing_since < self._ride_out:
            return
        if corrupt:
            cause = "packets keep coming corrupt. Check the cables, and that no id is used twice"
            self._note("bus_corrupt", cause)
        elif len(missing) == self._servos:
            self._note("servo_silent", "no servo answers. Check their power and the first cable")
        else:
            first = named(self._profile, missing[0])
            self._note("servo_silent", f"no answer from {first}. Check its cable")

    def _watch(self, bus: Bus) -> None:
        found, driving = dict(checks.errors(bus.tables, self._profile)), not self.holding
        for j, table in enumerate(bus.tables if driving and not found else ()):
            if not table[reg.TORQUE_ENABLE]:
                cause = "has lost its torque, and may have restarted. Check the power supply"
                found["servo_limp"] = f"{named(self._profile, j)} {cause}"
            elif table[reg.WATCHDOG] == reg.TRIPPED:
                found["bus_watchdog"] = "the servos heard nothing for too long, and have stopped"
        for name, cause in found.items():
            self._note(name, cause)
        if "servo_overheated" in found and self.engaged:  # To hold would heat it further.
            bus.write(reg.TORQUE_ENABLE, dict.fromkeys(range(self._servos), 0))

    def _write(self, bus: Bus, command: JointCommand) -> None:
        here, stops, stiff = angles(bus.tables), self._profile.motors, command.kp > 0
        goals = command.position.clip(stops.lower, stops.upper).clip(here - LEAD, here + LEAD)
        self._goals = np.where(stiff, goals, self._goals)
        caps, driven = self._caps(bus, command.limit), np.flatnonzero(stiff).tolist()
        # Against what the servos were last seen to have, so that a lost packet is made up for.
        changed = {j: caps[j] for j in driven if caps[j] != bus.tables[j][reg.GOAL_CURRENT]}
        bus.write(reg.GOAL_CURRENT, changed)
        if changed:
            self._unlooked = LOOK
        wanted = counts(self._goals)
        bus.write(reg.GOAL, {j: wanted[j] for j in driven})
        self.counts["commands"] += bool(driven)

    def _caps(self, bus: Bus, torques: Array) -> list[int]:
        """A servo would refuse one beyond its own Current Limit."""
        rows = zip(self._motors, np.clip(torques, 0, self._limits.torque), bus.tables, strict=True)
        return [min(motor.current(most), table[reg.CURRENT_LIMIT]) for motor, most, table in rows]

    def _engage(self, bus: Bus) -> Array:
        for _, cause in checks.errors(bus.tables, self._profile):
            raise Refusal(f"Not arming, since {cause}.")
        require_none(misplaced(self._profile, angles(bus.tables)[None]))
        self._watch(bus)
        if self.holding:
            self.engaged, self._eased = True, {}
            if not all(self._set(bus, step) for step in self._start_up(bus)):
                bus.write(reg.TORQUE_ENABLE, dict.fromkeys(range(self._servos), 0))
                raise Refusal(
                    "Not arming, since a servo does not take its settings. Run `sim2real doctor`."
                )
            self._goals, self.holding = angles(bus.tables, reg.GOAL), bool(self.hazards())
        return self._goals

    def _start_up(self, bus: Bus) -> Iterator[Settings]:
        """Each is confirmed before the next is worked out."""
        gains, motors = self._profile.servo, self._motors
        if any(table[reg.MODE] != reg.CURRENT_BASED_POSITION for table in bus.tables):
            yield self._for_all(reg.TORQUE_ENABLE, 0)
            # The one write to the EEPROM. It resets the gains and the cap, so it comes first.
            yield self._for_all(reg.MODE, reg.CURRENT_BASED_POSITION)
        zeros = [0] * self._servos
        yield {
            reg.WATCHDOG: zeros,  # One that has tripped locks the goals.
            reg.GOAL_CURRENT: self._caps(bus, self._limits.torque),
            reg.GOAL: [table[reg.POSITION] for table in bus.tables],
            reg.P_GAIN: list(map(Motor.p_gain, motors, gains.kp)),
            reg.D_GAIN: list(map(Motor.d_gain, motors, gains.kd)),
            **dict.fromkeys((reg.I_GAIN, reg.PROFILE_ACCELERATION, reg.PROFILE_VELOCITY), zeros),
        }
        yield self._for_all(reg.WATCHDOG, self._watchdog)
        yield self._for_all(reg.TORQUE_ENABLE, 1)

    def _for_all(self, register: reg.Register, value: int) -> Settings:
        return {register: [value] * self._servos}

    def _set(self, bus: Bus, settings: Settings) -> bool:
        """Write until the servos are seen to have them. Returns whether they were."""

        def lacking(register: reg.Register) -> dict[int, int]:
            near, values = NEAR * (register == reg.GOAL), enumerate(settings[register])
            return {j: value for j, value in values if abs(bus.tables[j][register] - value) > near}

        for _ in range(ATTEMPTS):
            for register, values in settings.items():
                wears = register.address < reg.TORQUE_ENABLE.address
                bus.write(register, lacking(register) if wears else dict(enumerate(values)))
            first = min(*settings, reg.TORQUE_ENABLE)
            if self._poll(bus, first) and not any(map(lacking, settings)):
                return True
        return False
