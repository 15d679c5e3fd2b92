"""What a log cannot say about itself, and the command-line options that say it."""

import argparse
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sim2real.bags.csv_units import UNITS, spelling
from sim2real.errors import Refusal, suggest

if TYPE_CHECKING:
    from sim2real.robot.lerobot_units import Units

JOINT_UNITS = ("degrees", "range", "radians")
CAMERA_ROLE = "camera/image_raw"
ROLES = (
    "joint_states",
    "joint_commands",
    "imu",
    "foot_forces",
    "motor_temperatures",
    "battery_state",
    "odom",
    "cmd_vel",
    "policy/step",
    "policy/command",
    "safety/mode",
    "diagnostics",
    CAMERA_ROLE,
)
"""The topics that are read, by their names in our own graph. Ground truth is not among them."""


@dataclass(frozen=True)
class LogOptions:
    topics: Mapping[str, str] = field(default_factory=dict)  # a bag's topic for each role
    names: Mapping[str, str] = field(default_factory=dict)  # the log's name for each joint
    order: tuple[str, ...] = ()  # the joints, or the legs, in the order of unnamed columns
    kp: tuple[float, ...] | float | None = None  # N·m/rad, for a log that holds no gains
    kd: tuple[float, ...] | float | None = None  # N·m·s/rad
    max_gap: float | None = None  # s between two samples, beyond which the log is split
    columns: Mapping[str, str] = field(default_factory=dict)  # a CSV's names for each quantity
    units: Mapping[str, str] = field(default_factory=dict)  # a CSV's unit for each quantity
    rate: float | None = None  # Hz, of the rows of a CSV that has no times
    joint_units: "Units | None" = None  # of a LeRobot dataset
    calibration: str = ""  # the path or LeRobot's id of that of the arm which recorded a dataset
    camera: str = ""  # one of a dataset's

    def __post_init__(self) -> None:
        if (units := self.joint_units) and units not in JOINT_UNITS:
            raise Refusal(f"--units: there are no '{units}'. {suggest(units, JOINT_UNITS)}")
        for role in self.topics:
            if role not in ROLES:
                raise Refusal(f"--topic: there is no role '{role}'. {suggest(role, ROLES)}")
        for flag, given in (("--column", self.columns), ("--unit", self.units)):
            for name in given.keys() - UNITS.keys():
                raise Refusal(f"{flag}: there is no quantity '{name}'. {suggest(name, UNITS)}")
        for name, text in self.units.items():
            known = [unit for units in UNITS[name] for unit in units]
            for unit in text.split(","):
                if spelling(unit) not in known:
                    raise Refusal(f"--unit: '{unit}' is no unit of {name}. {suggest(unit, known)}")
        if self.rate and ("time" in self.columns or "time" in self.units):
            raise Refusal("--rate stands in for a column of times. Give only one of the two.")

    @staticmethod
    def from_arguments(args: argparse.Namespace) -> "LogOptions":
        return LogOptions(
            dict(args.topic),
            dict(args.joint),
            args.joint_order,
            args.kp,
            args.kd,
            args.max_gap,
            dict(args.column),
            dict(args.unit),
            args.rate,
            args.units,
            args.calibration,
            args.camera,
        )


def add_log_arguments(parser: argparse.ArgumentParser, datasets: bool = True) -> None:
    """The options that `LogOptions.from_arguments` reads, or all but those for `datasets`."""
    group = parser.add_argument_group("reading other people's logs")
    for flag, pair, text in (
        ("--topic", "ROLE=TOPIC", f"the bag's topic for one of: {', '.join(ROLES)}"),
        ("--joint", "OURS=THEIRS", "the log's name for one of the profile's joints"),
        (
            "--column",
            "QUANTITY=NAMES",
            f"a CSV's columns for one of: {', '.join(UNITS)}. Give names with commas, 'q{{}}' "
            "where {} is a joint's name or number, 'q{0-11}', or columns' numbers: 2-13",
        ),
        ("--unit", "QUANTITY=UNIT", "the unit of a CSV's columns, such as time=ms or position=deg"),
    ):
        group.add_argument(flag, type=_pair, action="append", default=[], metavar=pair, help=text)
    group.add_argument(
        "--rate", type=_positive, metavar="HZ", help="of the rows of a CSV that has no times"
    )
    group.add_argument(
        "--joint-order",
        type=lambda text: tuple(text.replace(",", " ").split()),
        default=(),
        metavar="NAMES",
        help="the order of unnamed columns, as joints or as legs: FR,FL,RR,RL "
        "(default: the profile's)",
    )
    for name, unit in (("--kp", "N·m/rad"), ("--kd", "N·m·s/rad")):
        group.add_argument(
            name,
            type=_gains,
            help=f"in {unit}, for a log that holds no gains: one number, or one for each joint "
            "of a leg or of the robot, with commas",
        )
    group.add_argument(
        "--max-gap",
        type=_positive,
        metavar="SECONDS",
        help="split the log where samples are further apart (default: 2.5 sample periods, "
        "and at least 10 ms more than one)",
    )
    if not datasets:
        parser.set_defaults(units=None, calibration="", camera="")
        return
    add = parser.add_argument_group("reading a LeRobot dataset").add_argument
    add(
        "--units",
        choices=JOINT_UNITS,
        help="of its joints, if its values do not show them; range is -100 to 100",
    )
    add("--calibration", metavar="FILE", default="", help="of the arm: a path, or LeRobot's id")
    add("--camera", metavar="NAME", default="", help="(default: the only one, or the wrist's)")


def _pair(text: str) -> tuple[str, str]:
    left, _, right = (part.strip() for part in text.replace(":=", "=").partition("="))
    if not left or not right:
        raise argparse.ArgumentTypeError(f"expected two names joined by '=', not {text!r}")
    return left, right


def _gains(text: str) -> tuple[float, ...]:
    try:
        values = tuple(float(part) for part in text.split(","))
    except ValueError:
        values = (math.nan,)
    if not all(0 <= value < math.inf for value in values):
        raise argparse.ArgumentTypeError(f"expected numbers from 0 up, such as 0.5, not {text!r}")
    return values


def _positive(text: str) -> float:
    values = _gains(text)
    if len(values) != 1 or not values[0]:
        raise argparse.ArgumentTypeError(f"expected a number above 0, such as 0.05, not {text!r}")
    return values[0]
