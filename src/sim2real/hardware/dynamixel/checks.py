"""Whether the servos on a port are a LEAP hand's, and fit to drive. It only reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from sim2real.hardware.dynamixel import registers as reg
from sim2real.hardware.dynamixel.bus import Bus
from sim2real.hardware.dynamixel.motors import MOST_GAIN, MOTORS, angles
from sim2real.hardware.dynamixel.mounting import judge_mounting, named
from sim2real.hardware.findings import Finding, ok, problem, warning
from sim2real.hardware.serial_checks import examine_port, judge_polls
from sim2real.hardware.serial_port import REAL_TIME, Timing
from sim2real.robot.profile import Profile

ATTEMPTS = 2
WEAK = 0.75  # of limits.torque: the weakest of the hands that policies are checked on
WIZARD = "with Dynamixel Wizard"
_RESTART = "then switch the hand off and on"
ERRORS = {
    reg.VOLTAGE_ERROR: ("servo_voltage", f"a voltage out of range. Check the 5 V, {_RESTART}"),
    reg.HEAT_ERROR: ("servo_overheated", f"overheating. Let it cool, {_RESTART}"),
    reg.SHOCK_ERROR: ("servo_voltage", f"a short or too little power. Check both, {_RESTART}"),
    reg.OVERLOAD_ERROR: ("servo_overload", f"an overload. Free the finger, {_RESTART}"),
}
"""A hazard and its cause for each bit of a servo's hardware error."""


def identity_problems(bus: Bus, profile: Profile) -> Iterator[Finding]:
    """Reads the whole tables, and tells what makes their counts meaningless."""
    timeout, path = profile.keys.hazards.state_timeout, bus.port.path
    missing = bus.read(reg.MODEL, timeout)
    for _ in range(ATTEMPTS):  # Each by itself, since a silent one hides those after it.
        missing = [servo for servo in missing if bus.read(reg.MODEL, timeout / 4, [servo])]
    if len(missing) == len(bus.tables):
        yield problem(
            "servos",
            f"No servo answers on {path}. USB does not power them: check their 5 V supply, and "
            f"{WIZARD} that they are set to {reg.LINE.speed}.",
        )
    elif missing:
        yield problem(
            "servos",
            f"No answer on {path} from {', '.join(named(profile, j) for j in missing)}. Check the "
            f"cables, and {WIZARD} that each has its own id and {reg.LINE.speed}.",
        )
    for j, table in enumerate(() if missing else bus.tables):
        name, gains = named(profile, j), profile.servo
        if not (motor := MOTORS.get(table[reg.MODEL])):
            known = " or ".join(each.name for each in MOTORS.values())
            yield problem("servos", f"{name} is model {table[reg.MODEL]}. Fit an {known}.")
        elif table[reg.DRIVE_MODE] & (reg.REVERSE | reg.ON_BY_GOAL):
            harm = "bend backwards" if table[reg.DRIVE_MODE] & reg.REVERSE else "start by itself"
            text = f"{name} has Drive Mode {table[reg.DRIVE_MODE]}, and would {harm}"
            yield problem("mounting", f"{text}. Set that to 0 {WIZARD}.")
        elif table[reg.STARTUP] & reg.ON_AT_START:
            text = f"After a dip in its power, {name} would have torque and no cap on its current"
            yield problem("servos", f"{text}. Set its Startup Configuration to 0 {WIZARD}.")
        elif max(motor.p_gain(gains.kp[j]), motor.d_gain(gains.kd[j])) > MOST_GAIN:
            text = f"The gains of {name} are more than its registers hold"
            yield problem("gains", f"{text}. Lower actuators.servo, which is in N·m and rad.")


def errors(tables: Sequence[reg.Table], profile: Profile) -> Iterator[tuple[str, str]]:
    """Each hazard that the servos report, with its cause."""
    for j, table in enumerate(tables):
        if bits := table[reg.HARDWARE_ERROR]:
            for hazard, cause in (error for bit, error in ERRORS.items() if bits & bit):
                yield hazard, f"{named(profile, j)} reports {cause}"
        if (heat := table[reg.TEMPERATURE]) >= profile.keys.hazards.heat.stop:
            yield "servo_overheated", f"{named(profile, j)} is at {heat} °C. Let it cool"


def doubts(tables: Sequence[reg.Table], profile: Profile) -> Iterator[Finding]:
    """What does not bar a run, but may spoil it."""
    most = [(MOTORS[table[reg.MODEL]], table[reg.CURRENT_LIMIT]) for table in tables]
    torques = np.array([min(motor.strength, motor.torque * limit) for motor, limit in most])
    if (weak := torques < WEAK * profile.allowed.torque).any():
        j = int(weak.argmax())
        yield warning(
            "strength",
            f"{named(profile, j)}, an {most[j][0].name}, is kept to {torques[j]:.2f} N·m, and the "
            f"profile assumes {profile.allowed.torque[j]:.2f}. Lower limits.torque in a copy of "
            "it, and train for that.",
        )
    if (delay := 2e-6 * sum(table[reg.RETURN_DELAY] for table in tables)) > 0.001:
        text = f"The servos wait {1000 * delay:.0f} ms in all before they answer"
        yield warning("rate", f"{text}. Set their Return Delay Time to 0 {WIZARD}.")


def examine(
    profile: Profile, path: str, seconds: float, timing: Timing = REAL_TIME
) -> Iterator[Finding]:
    """For the doctor."""
    servos = len(profile.joints)
    return examine_port(
        path, reg.LINE, lambda port: _examine(Bus(port, timing, servos), profile, seconds)
    )


def _examine(bus: Bus, profile: Profile, seconds: float) -> Iterator[Finding]:
    yield from (problems := list(identity_problems(bus, profile)))
    if problems:
        return
    tables, gains, seen = bus.tables, profile.servo, [angles(bus.tables)]
    volts = min(table[reg.VOLTAGE] for table in tables) / 10
    hottest = max(table[reg.TEMPERATURE] for table in tables)
    on = sum(table[reg.TORQUE_ENABLE] for table in tables)
    text = f"{len(tables)} answer, at {volts:.1f} V and up to {hottest} °C. {on} hold torque."
    problems = [problem("servos", f"{cause}.") for _, cause in errors(tables, profile)]
    yield from problems or [ok("servos", text)]
    yield from doubts(tables, profile)
    rows = (
        f"P {motor.p_gain(kp)}, D {motor.d_gain(kd)} and {motor.current(most)} mA"
        for table, kp, kd, most in zip(
            tables, gains.kp, gains.kd, profile.allowed.torque, strict=True
        )
        for motor in [MOTORS[table[reg.MODEL]]]
    )
    yield ok("gains", f"Arming will set {'; or '.join(dict.fromkeys(rows))}.")

    def poll() -> bool:
        missing = bus.read(reg.CURRENT, profile.keys.hazards.state_timeout)
        seen.append(angles(tables))
        return not missing

    yield from judge_polls(poll, profile, seconds, bus.timing)
    yield from judge_mounting(profile, np.array(seen))
