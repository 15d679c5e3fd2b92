"""LeRobot's calibration files: where they lie, and what makes one unusable."""

import json
import math
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sim2real.errors import Refusal, suggest
from sim2real.files import read_text
from sim2real.robot.profile import Profile
from sim2real.schema import Section, validate

TURN = 4096  # counts, of the servos that LeRobot calibrates
COUNT = math.tau / TURN  # rad
# The stops of real arms, by their published files, are up to 35° further apart than the URDF's.
SHORTER, LONGER = math.radians(10), math.radians(45)
FOLDERS = ("so_follower", "so101_follower")  # LeRobot's name for the arm, now and earlier
WRAPPED = TURN - round(math.radians(15) / COUNT)  # counts: a range that is nearly a whole turn
RECALIBRATE = "Calibrate again with lerobot-calibrate"


class Motor(Section):
    id: Annotated[int, Field(ge=0, le=253)]
    drive_mode: Annotated[int, Field(ge=0, le=1)]
    homing_offset: Annotated[int, Field(gt=-TURN // 2, lt=TURN // 2)]
    range_min: Annotated[int, Field(ge=0, lt=TURN)]
    range_max: Annotated[int, Field(ge=0, lt=TURN)]


def read_motors(path: Path, profile: Profile) -> dict[str, Motor]:
    """In the order of the profile's joints."""
    return _motors(_parse(path), profile, path)


def find_calibration(name: str) -> Path:
    """A path, or the id that LeRobot was given. With neither, LeRobot's only file."""
    if "/" in name or name.endswith(".json") or os.path.isfile(name):
        return Path(os.path.expanduser(name)).absolute()
    root = _lerobot_folder() / "robots"
    known = {
        path.stem: path for folder in reversed(FOLDERS) for path in (root / folder).glob("*.json")
    }
    if not known:
        raise Refusal(
            f"There is no calibration in {root / FOLDERS[0]}. Run lerobot-calibrate, or give the "
            "file's path as the calibration."
        )
    if not name and len(known) > 1:
        raise Refusal(f"Name the arm's calibration. Choose from: {', '.join(sorted(known))}.")
    if name and name not in known:
        raise Refusal(f"{root} has no calibration '{name:.60}'. {suggest(name, sorted(known))}")
    return known[name or next(iter(known))].absolute()


def _lerobot_folder() -> Path:
    """Each of these variables overrides the folder that the last one gives."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    for variable, below in (
        ("HF_HOME", "huggingface"),
        ("HF_LEROBOT_HOME", "lerobot"),
        ("HF_LEROBOT_CALIBRATION", "calibration"),
    ):
        folder = Path(os.environ.get(variable) or folder / below)
    return folder.expanduser()


def _parse(path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise Refusal(f"{path} has '{key:.60}' twice. Keep one.")
            found[key] = value
        return found

    if path.parent.parent.name == "teleoperators":
        raise Refusal(f"{path} is a leader arm's calibration. Give the follower's, under robots/.")
    try:
        data = json.loads(read_text(path, "calibration"), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not JSON ({error}). Give the file as LeRobot wrote it.") from None
    if not isinstance(data, dict):
        raise Refusal(f"{path} does not list motors by name. Give the file as LeRobot wrote it.")
    if "motor_names" in data or "calib_mode" in data:
        raise Refusal(
            f"{path} is in LeRobot's older format, which has no ranges and another zero. "
            f"{RECALIBRATE}, from a present release."
        )
    return data


def _motors(data: dict[str, Any], profile: Profile, path: Path) -> dict[str, Motor]:
    """Or a refusal with all that is wrong, since each calibration takes minutes."""
    motors, problems, owners = {}, [], dict[int, str]()
    travels = profile.motors.upper - profile.motors.lower
    for name, travel in zip(profile.joints, travels, strict=True):
        if name not in data:
            problems.append(f"It has no motor {name}.")
            continue
        try:
            motors[name] = motor = validate(Motor, data[name], name)
        except Refusal as refusal:
            problems.append(str(refusal))
            continue
        if (owner := owners.setdefault(motor.id, name)) != name:
            problems.append(f"It gives {owner} and {name} the same id.")
        if motor.drive_mode:
            problems.append(
                f"It reverses {name} (drive_mode 1), which LeRobot never does for this arm, and "
                "which the servo cannot confirm."
            )
        problems += _wrong_range(name, motor, travel)
    problems += [
        f"It has a motor '{name:.60}', and {profile.name} has no such joint. Is it this arm's file?"
        for name in data
        if name not in profile.joints
    ][: len(profile.joints)]
    if problems:
        lines = "".join(f"\n- {problem}" for problem in problems)
        raise Refusal(f"The calibration {path} cannot be used.{lines}\n{RECALIBRATE}.")
    return motors


def _wrong_range(name: str, motor: Motor, travel: float) -> list[str]:
    counts = motor.range_max - motor.range_min
    if travel - SHORTER <= counts * COUNT <= travel + LONGER:
        return []
    fix = "Move it to both of its stops" if counts * COUNT < travel else "Start from its middle"
    if counts >= WRAPPED:
        fix = f"Its count wrapped from {TURN - 1} to 0 on the way. {fix}"
    return [
        f"The range of {name} is {math.degrees(counts * COUNT):.0f}°, but the joint turns "
        f"{math.degrees(travel):.0f}°, so its zero would be wrong. {fix}."
    ]
