"""LeRobot's names and units for an arm's joints, and how its values become the URDF's angles.

LeRobot measures a joint from the middle of its calibrated range, which is the URDF's zero: in
`degrees`, or as a `range` from -100 to 100. With either, a gripper goes from 0 at its closed stop,
the URDF's lower limit, to 100 at its open one. `radians` are the URDF's own values throughout.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import numpy.typing as npt

from sim2real.errors import Refusal
from sim2real.robot.lerobot_calibration import COUNT, TURN, find_calibration, read_motors
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

Units = Literal["degrees", "range", "radians"]
UNITS: tuple[Units, ...] = get_args(Units)
SO_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
DEGREES_A_COUNT = 360 / (TURN - 1)  # LeRobot's motors bus divides a turn by the highest count.


@dataclass(frozen=True, eq=False)
class Conversion:
    """radians = scale * value + offset, with (..., joints) in the profile's order."""

    units: Units
    scale: Array  # (joints,) rad, or m of a slide, for each of LeRobot's units
    offset: Array  # (joints,) rad or m

    @staticmethod
    def of(profile: Profile, units: Units, travels: Array | None = None) -> "Conversion":
        """`travels` are the (joints,) rad between the calibrated stops, by default the URDF's.

        A real arm's stops are further apart than the URDF's, so without them a `range` and a
        gripper are right only for a simulated arm. Degrees do not depend on them.
        """
        joints, motors = len(profile.joints), profile.motors
        if units == "radians":
            return Conversion(units, np.ones(joints), np.zeros(joints))
        stops = motors.upper - motors.lower
        spans = stops if travels is None else travels
        if units == "range":
            scale = spans / 200
            # Only a calibration puts the zero in the middle of the range.
            with np.errstate(invalid="ignore"):
                offset = motors.lower + stops / 2 if travels is None else np.zeros(joints)
        else:
            degree = COUNT / DEGREES_A_COUNT if counts_steps(profile) else math.radians(1)
            scale, offset = np.where(profile.slides, 1.0, degree), np.zeros(joints)
        scale = np.where(profile.grips, spans / 100, scale)
        if not np.isfinite(scale).all():
            endless = profile.joints[int(np.isfinite(scale).argmin())]
            raise Refusal(f"{endless} has no stops, so it has no range. Choose other units.")
        return Conversion(units, scale, np.where(profile.grips, motors.lower, offset))

    def to_radians(self, values: npt.ArrayLike) -> Array:
        return np.asarray(values, dtype=np.float64) * self.scale + self.offset

    def from_radians(self, angles: npt.ArrayLike) -> Array:
        return (np.asarray(angles, dtype=np.float64) - self.offset) / self.scale


def counts_steps(profile: Profile) -> bool:
    """Whether it is an arm that LeRobot reads in servo counts and calibrates."""
    return set(profile.joints) == set(SO_JOINTS)


def calibrated_travels(calibration: str, profile: Profile) -> Array:
    """(joints,) rad between the stops, from a calibration's path or LeRobot's id for it."""
    motors = read_motors(find_calibration(calibration), profile).values()
    return np.array([(motor.range_max - motor.range_min) * COUNT for motor in motors])


def feature_name(joint: str) -> str:
    return f"{joint}.pos"


def joint_name(feature: str) -> str:
    """Of `shoulder_pan.pos`, or of `main_shoulder_pan` as earlier releases wrote it."""
    return feature.removesuffix(".pos").removeprefix("main_")


def camera_name(key: str) -> str:
    """A feature's key as a topic can hold it: `front` of `observation.images.front`."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", re.sub(r"^observation\.(images\.)?", "", key)).strip("_")
    return name if name[:1].isalpha() else f"camera_{name}".rstrip("_")


def joint_order(features: Sequence[str], profile: Profile, source: str) -> list[int]:
    """Where each of the profile's joints is among LeRobot's names."""
    names = [name if name in profile.joints else joint_name(name) for name in features]
    if unclear := [joint for joint in profile.joints if names.count(joint) != 1]:
        raise Refusal(
            f"{source} has the joints {', '.join(names):.300}, and {profile.name} needs "
            f"{', '.join(unclear)} once each. Name the robot that it was made with."
        )
    return [names.index(joint) for joint in profile.joints]
