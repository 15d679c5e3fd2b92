"""Whether the arm on a port is the one in a calibration file, and fit to drive. It only reads."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from sim2real.errors import Refusal
from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import LINE, Bus, Reply
from sim2real.hardware.feetech.calibration import RECALIBRATE, Calibration, Motor, find_calibration
from sim2real.hardware.feetech.strength import stall_torque, supply
from sim2real.hardware.findings import Finding, Level, ok, problem, warning
from sim2real.hardware.serial_checks import examine_port, judge_polls
from sim2real.hardware.serial_port import REAL_TIME, Timing
from sim2real.robot.profile import Profile

ATTEMPTS = 3
SLACK = math.radians(5)  # by which a joint that leans on its stop may lie outside its range
SEAM = math.radians(10)  # from where the count wraps, within which a nudge could cross it
LIFT = 1.25  # times the arm's heaviest load, which a servo needs to raise it
WEAK = 0.7  # of the profile's peak torque: the weakest of the arms that policies are checked on

ERRORS = {
    reg.VOLTAGE_ERROR: ("servo_voltage", "a voltage out of range. Check the power supply"),
    reg.SENSOR_ERROR: ("servo_sensor", "a faulty encoder. Replace the servo"),
    reg.HEAT_ERROR: ("servo_overheated", "overheating. Support the arm, and let it cool"),
    reg.CURRENT_ERROR: ("servo_overload", "too much current. Free the joint"),
    reg.OVERLOAD_ERROR: ("servo_overload", "an overload. Free the joint"),
}
"""A hazard and its cause for each of a servo's error bits."""


def require_setup(profile: Profile, port: str, calibration: str) -> Path:
    """What can be checked without opening the port. Returns the calibration's path."""
    require_servos(profile)
    if not port:
        raise Refusal(
            "The feetech backend needs the arm's serial port. Name it (`ls /dev/serial/by-id` "
            "lists them), or name the one that `sim2real emulate so101` prints."
        )
    return Calibration.load(find_calibration(calibration), profile).path


def require_servos(profile: Profile) -> None:
    if not profile.has_servos or profile.slides.any():
        raise Refusal(
            f"{profile.name} is no arm of position servos that turn and hold, so it is not for the "
            "feetech backend. Choose the robot so101."
        )
    # LeRobot counts that motor from its closed end, and all others from their middle.
    grips = [name for name, own in zip(profile.joints, profile.grips, strict=True) if own]
    if "gripper" in profile.joints and grips != ["gripper"]:
        raise Refusal(
            f"The joint 'gripper' must be the only one of {profile.name} that grips, or its "
            "calibration would be misread. Give it alone a group with safe_state: grip."
        )


def survey(bus: Bus, ids: Sequence[int], timeout: float) -> dict[int, Reply]:
    """The whole table of each servo that answers."""
    tables = bus.read(ids, reg.FIRMWARE_MAJOR, reg.TEMPERATURE, timeout)
    for servo in ATTEMPTS * list(ids):
        if servo not in tables:
            tables |= bus.read([servo], reg.FIRMWARE_MAJOR, reg.TEMPERATURE, timeout)
    return tables


def identity_problems(
    tables: dict[int, Reply], calibration: Calibration, port: str
) -> Iterator[Finding]:
    """What makes the servos' counts meaningless. The likeliest cause comes first."""
    ids = dict(zip(calibration.motors, calibration.ids, strict=True))
    if problems := list(_servo_problems(tables, ids, port)):
        yield from problems
        return
    stored = ("homing_offset", reg.HOMING_OFFSET), ("range_min", reg.RANGE_MIN)
    differences = [
        f"{name}'s {key} is {getattr(motor, key)} in the file and {own} in the servo"
        for name, motor in calibration.motors.items()
        for key, register in (*stored, ("range_max", reg.RANGE_MAX))
        if (own := tables[motor.id].value(register)) != getattr(motor, key)
    ]
    if differences:
        more = f", and {len(differences) - 1} more values differ" if differences[1:] else ""
        yield problem(
            "calibration",
            f"{calibration.path} is not the calibration of the arm on {port}: {differences[0]}"
            f"{more}. It may be another arm's or an older one, or this port may be the leader's. "
            f"Name the right file and port. Otherwise: {RECALIBRATE.lower()}.",
        )


def state_problems(
    tables: dict[int, Reply], calibration: Calibration, profile: Profile
) -> Iterator[Finding]:
    """What bars arming an arm that has no `identity_problems`."""
    for j, (name, motor) in enumerate(calibration.motors.items()):
        table = tables[motor.id]
        if why := misplacement(motor, table.value(reg.POSITION)):
            yield problem("calibration", f"{name} {why}.")
        for _, cause in errors_of(table, j, profile):
            yield problem("servos", f"{name} reports {cause}.")
    if (found := weakness(supply(tables.values()), profile)) and found.level is Level.PROBLEM:
        yield found


def weakness(volts: float, profile: Profile) -> Finding | None:
    """A problem if the servos cannot carry the arm, and a warning if the profile flatters them."""
    torque, assumed = stall_torque(volts), float(profile.motors.torque.max())
    text, load = f"At {volts:.1f} V the servos give {torque:.2f} N·m", profile.heaviest_load.max()
    if torque < LIFT * load:
        fix = "Check the power supply."
        return problem("strength", f"{text}, too little for the arm's own {load:.2f}. {fix}")
    if torque < WEAK * assumed:
        return warning(
            "strength",
            f"{text}, and the profile assumes {assumed:.2f}. The driver's torque limits follow the "
            "voltage, but a policy was checked on a stronger arm. Rehearse it with "
            "`sim2real emulate so101 --inject five_volts`.",
        )
    return None


def misplacement(motor: Motor, count: int) -> str:
    """Why a servo at this count could leap if it were told to stay there. Empty if it could not."""
    beyond = max(motor.range_min - count, count - motor.range_max) * reg.COUNT
    if beyond > SLACK:
        cause = f"Its horn may have slipped. {RECALIBRATE}"
        if not 0 <= count < reg.TURN:
            cause = f"Its servo counts whole turns. {RECALIBRATE}, from a present release"
        return (
            f"is {math.degrees(beyond):.0f}° outside its calibrated range, and would jump into it. "
            f"{cause}"
        )
    # A servo that is nudged from 4095 to 0 goes all the way round to get back.
    unstopped = (reg.TURN - (motor.range_max - motor.range_min)) * reg.COUNT < SEAM
    if unstopped and min(count, reg.TURN - count) * reg.COUNT < SEAM:
        return (
            "is half a turn from its zero, where its count wraps, and could spin right round. "
            f"Turn it back by hand. If it is not near a stop: {RECALIBRATE.lower()}"
        )
    return ""


def errors_of(reply: Reply, joint: int, profile: Profile) -> list[tuple[str, str]]:
    """A gripper that squeezes for long reports an overload and eases off, which is no fault."""
    grips = profile.grips[joint] and reply.value(reg.TORQUE_ENABLE)
    bits = reply.errors & ~(reg.OVERLOAD_ERROR if grips else 0)
    return [error for bit, error in ERRORS.items() if bits & bit]


def examine(
    profile: Profile, path: str, calibration: str, seconds: float, timing: Timing = REAL_TIME
) -> Iterator[Finding]:
    """For the doctor. It goes on without a calibration, with the ids that LeRobot gives."""
    return examine_port(
        path, LINE, lambda port: _examine(Bus(port, timing), profile, calibration, seconds)
    )


def _examine(bus: Bus, profile: Profile, name: str, seconds: float) -> Iterator[Finding]:
    timeout, port = profile.keys.hazards.state_timeout, bus.port.path
    try:
        calibration = Calibration.load(find_calibration(name), profile)
    except Refusal as refusal:
        yield problem("calibration", str(refusal))
        ids = {joint: j + 1 for j, joint in enumerate(profile.joints)}
        yield from _servo_problems(survey(bus, list(ids.values()), timeout), ids, port)
        return
    tables = survey(bus, calibration.ids, timeout)
    if problems := list(identity_problems(tables, calibration, port)):
        yield from problems
        return
    yield from (problems := list(state_problems(tables, calibration, profile)))
    ordered = [tables[servo] for servo in calibration.ids]
    if not problems:
        volts = supply(ordered)
        hottest = max(table.value(reg.TEMPERATURE) for table in ordered)
        on = sum(bool(table.value(reg.TORQUE_ENABLE)) for table in ordered)
        text = f"{len(ordered)} answer, at {volts:.1f} V and up to {hottest} °C. {on} hold torque."
        yield ok("servos", text)
        strong = f"At {volts:.1f} V the servos give {stall_torque(volts):.2f} N·m."
        yield weakness(volts, profile) or ok("strength", strong)
        angles = calibration.angles([table.value(reg.POSITION) for table in ordered])
        pose = ", ".join(f"{j} {q:.2f}" for j, q in zip(profile.joints, angles, strict=True))
        yield ok("calibration", f"{calibration.path} fits. In rad: {pose}.")

    def poll() -> bool:
        state = bus.read(calibration.ids, reg.TORQUE_ENABLE, reg.TEMPERATURE, timeout)
        return len(state) == len(calibration.ids)

    yield from judge_polls(poll, profile, seconds, bus.timing)


def _servo_problems(tables: dict[int, Reply], ids: dict[str, int], port: str) -> Iterator[Finding]:
    if not tables:
        yield problem(
            "servos",
            f"No servo answers on {port}. USB does not power them: check their supply, the cable "
            "to the first, and that the board's jumpers are set for USB.",
        )
    elif missing := [f"{name} (id {servo})" for name, servo in ids.items() if servo not in tables]:
        yield problem(
            "servos",
            f"No answer on {port} from {', '.join(missing)}. Check the cable to the first of them, "
            "and that lerobot-setup-motors has given each its own id.",
        )
    for name, table in ((name, tables[servo]) for name, servo in ids.items() if servo in tables):
        if (model := table.value(reg.MODEL)) != reg.STS3215:
            text = f"{name} is model {model}, not an STS3215 ({reg.STS3215}). Fit one of those."
            yield problem("servos", text)
        elif (mode := table.value(reg.MODE)) != reg.POSITION_MODE:
            text = f"{name} is in operating mode {mode}, not position mode. {RECALIBRATE}."
            yield problem("servos", text)
