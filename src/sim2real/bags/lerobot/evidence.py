"""Telling a dataset's units, which LeRobot does not store, from its states.

A servo's reading is a whole number of counts. Degrees therefore lie on a lattice of 360/4095, and
shares of a range on one whose step gives that range exactly.
"""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.lerobot_calibration import COUNT, LONGER, SHORTER, TURN
from sim2real.robot.lerobot_units import DEGREES_A_COUNT, Conversion, Units, counts_steps
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

OFF_LATTICE = 1e-3  # counts. Rounding to float32 leaves under a fifth of it.
FEWEST, MOST = 8, 400  # different values of a joint that are evidence, and that are tried
# A careless calibration moves a zero by up to 22°.
BEYOND, MOST_BEYOND = math.radians(30), 0.02  # past a stop, and the share of states that may be


@dataclass(frozen=True)
class Evidence:
    units: Units | None
    reason: str  # for those units
    travels: Array  # (joints,) rad between the calibrated stops, and NaN where they do not show
    older: bool  # whether it was recorded with LeRobot's older calibration


def weigh(states: Array, profile: Profile) -> Evidence:
    """From (n, joints) finite values in the profile's order."""
    values = [np.unique(column) for column in states.T]
    arm = np.flatnonzero(~profile.grips).tolist()
    travels, moving = np.full(len(values), np.nan), sum(len(values[j]) >= FEWEST for j in arm)
    counted = counts_steps(profile)
    for j in np.flatnonzero(profile.grips & counted).tolist():
        travels[j] = _travel(values[j] / 100, profile, j)

    def in_steps_of(step: float) -> bool:
        return counted and moving > 1 and all(_whole(values[j] / step) for j in arm)

    if in_steps_of(DEGREES_A_COUNT / 2):  # The middle of a range may lie between two counts.
        return Evidence("degrees", "they lie on the encoders' steps in degrees", travels, False)
    if in_steps_of(360 / TURN):
        return Evidence(None, "", travels, True)
    if np.abs(states[:, arm]).max(initial=0) > 101:
        return Evidence("degrees", "they go beyond ±100", travels, False)
    shown = {j: _travel(values[j] / 200 + 0.5, profile, j) for j in arm if counted}
    if np.isfinite(list(shown.values())).sum() > 1:
        travels[arm] = list(shown.values())
        return Evidence("range", "they lie on the encoders' steps in a range", travels, False)
    return Evidence(None, "", travels, False)


def settle(
    states: Array, profile: Profile, told: Units | None, calibrated: Array | None, source: str
) -> tuple[Conversion, list[str]]:
    """With sentences on what stays in doubt. `calibrated` are the travels of the user's file."""
    found, joints, doubts = weigh(states, profile), np.array(profile.joints), []
    if found.older and not told:
        raise Refusal(
            f"{source} was recorded with LeRobot's older calibration, whose zeros and directions "
            "are not the robot's, and which it does not store. Record it again with a present "
            "release, or convert its values and add --units degrees."
        )
    if told and found.units not in (None, told):
        raise Refusal(
            f"The joint values of {source} are not in {told}: {found.reason}. Leave --units out."
        )
    if not (units := told or found.units):
        raise Refusal(
            f"{source} does not say which units its joints are in, and its values, from "
            f"{states.min():.3g} to {states.max():.3g}, do not show it. Add --units degrees "
            "(LeRobot's use_degrees), --units range (-100 to 100) or --units radians."
        )
    travels = found.travels
    if calibrated is not None:
        if (stale := np.abs(travels - calibrated) > COUNT / 2).any():
            doubts.append(
                f"The dataset was recorded with another calibration of {', '.join(joints[stale])} "
                "than the one given. The ranges that its values show were used."
            )
        travels = np.where(np.isnan(travels), calibrated, travels)
    if units == "radians" or (np.isnan(travels).all() and not counts_steps(profile)):
        conversion = Conversion.of(profile, units)
    else:
        unknown = np.isnan(travels)
        if units == "range" and (unranged := unknown & ~profile.grips).any():
            raise Refusal(
                f"The joint values of {source} are shares of a range, and do not show that of "
                f"{', '.join(joints[unranged])}. Add --calibration with the arm's file or id."
            )
        if (unknown & profile.grips).any():
            doubts.append(
                "The gripper's 0 to 100 is taken for the URDF's travel, and a real one opens up "
                "to 45° further. Give the arm's own with --calibration."
            )
        stops = profile.motors.upper - profile.motors.lower
        conversion = Conversion.of(profile, units, np.where(unknown, stops, travels))
    _require_reachable(conversion.to_radians(states), profile, units, source)
    return conversion, doubts


def _require_reachable(angles: Array, profile: Profile, units: Units, source: str) -> None:
    past = np.maximum(profile.motors.lower - angles, angles - profile.motors.upper)
    if (far := (past > BEYOND * profile.lever).mean(axis=0) > MOST_BEYOND).any():
        raise Refusal(
            f"Read as {units}, {source} puts {', '.join(np.array(profile.joints)[far])} far beyond "
            f"the stops of {profile.name}. Check --units and --robot. A dataset from LeRobot's "
            "older calibration has other zeros, and must be recorded again."
        )


def _whole(counts: Array) -> np.ndarray:
    """Along the last axis."""
    return np.asarray((np.abs(counts - np.rint(counts)) < OFF_LATTICE).all(axis=-1))


def _travel(shares: Array, profile: Profile, joint: int) -> float:
    """The one plausible range, in rad, of which these shares are all whole counts, or NaN."""
    if len(shares) < FEWEST:
        return math.nan
    stops = profile.motors.upper[joint] - profile.motors.lower[joint]
    spans = np.arange(int((stops - SHORTER) / COUNT), min(int((stops + LONGER) / COUNT) + 1, TURN))
    tried = shares[:: math.ceil(len(shares) / MOST)]
    fits = [span for span in spans[_whole(spans[:, None] * tried)] if _whole(span * shares)]
    return float(fits[0] * COUNT) if len(fits) == 1 else math.nan
