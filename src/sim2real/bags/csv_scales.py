"""The factors that make a table's columns SI: from `--unit`, their names, or else their values."""

import math

import numpy as np

from sim2real.bags.csv_columns import CsvColumns
from sim2real.bags.csv_names import OF_JOINTS
from sim2real.bags.csv_units import ANGLE, DEGREE, TURNING, UNITS, spelling
from sim2real.bags.plausibility import BEYOND_LIMIT
from sim2real.bags.segment import Columns
from sim2real.bags.source import LONGEST_PERIOD, Source
from sim2real.errors import Refusal
from sim2real.robot.state import Array

CLOCKS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
UNIX = 1e9, 4e9  # s: from the year 2001 to 2096
PERCENT = 100.5


def scales_of(columns: CsvColumns, sample: Columns, source: Source) -> dict[str, Array]:
    """By quantity, for each of its columns. `sample` holds rows from all over the file."""
    scales = {quantity: _stated(quantity, columns, source) for quantity in columns.places}
    if "time" in scales and np.isnan(scales["time"]).any():
        scales["time"][np.isnan(scales["time"])] = _clock(sample["time"][:, 0], source)
    turning = ~source.profile.slides
    stated = scales["position"][turning]
    if np.isnan(stated).any():
        degrees = _in_degrees(sample["position"], np.isnan(scales["position"]), source)
    else:
        degrees = bool((stated == DEGREE).any())
    assumed = []
    for quantity, scale in scales.items():
        if degrees and UNITS[quantity][0] in (ANGLE, TURNING):
            blank = np.isnan(scale) & (turning if quantity in OF_JOINTS else True)
            scale[blank] = DEGREE
            assumed += [quantity] if blank.any() else []
    if assumed:
        source.warn(
            f"Columns without a unit were read in degrees, as the positions are: "
            f"{', '.join(assumed)}. Give any other with --unit {assumed[-1]}=UNIT."
        )
    return {quantity: np.nan_to_num(scale, nan=1.0) for quantity, scale in scales.items()}


def _stated(quantity: str, columns: CsvColumns, source: Source) -> Array:
    """NaN where nothing says."""
    given = [spelling(unit) for unit in source.options.units.get(quantity, "").split(",")]
    factors = []
    for slot, column in enumerate(columns.places[quantity]):
        units = UNITS[quantity][int(quantity in OF_JOINTS and source.profile.slides[slot])]
        own = "" if column is None else columns.labels[column].unit
        unit = next((unit for unit in given if unit in units), spelling(own))
        if column is None or not units:
            factors.append(1.0)
        elif own and unit not in units:
            known = {factor: name for name, factor in reversed([*units.items()])}
            raise Refusal(
                f"{source.path} gives the {quantity} in '{own:.30}' in column {column + 1}. "
                f"Convert it, or give --unit {quantity}={'|'.join(sorted(known.values()))}"
            )
        else:
            factors.append(units.get(unit, math.nan))
    return np.array(factors)


def _clock(times: Array, source: Source) -> float:
    """The one unit in which there are between 2 and 2,000 samples a second."""
    times = times[np.isfinite(times)]
    steps = np.abs(np.diff(times))
    if not steps.any():
        return 1.0
    step = float(np.median(steps[steps > 0]))
    fitting = [unit for unit, factor in CLOCKS.items() if step * factor <= LONGEST_PERIOD]
    # Time since a computer started can be as large, in a finer unit.
    for unit in fitting:
        if UNIX[0] < times[0] * CLOCKS[unit] < UNIX[1]:
            return CLOCKS[unit]
    if not fitting or (step == 1 and times[0] <= 1):
        raise Refusal(
            f"The times in {source.path} are {step:.3g} apart, which does not tell their unit. "
            "Give it with --unit time=s|ms|us|ns. If they count steps, give --rate HZ."
        )
    if (unit := fitting[0]) != "s":
        source.warn(
            f"The times have no unit, and were read as {unit}: {1 / step / CLOCKS[unit]:.4g} Hz. "
            "Give any other with --unit time=UNIT."
        )
    return CLOCKS[unit]


def _in_degrees(positions: Array, unstated: np.ndarray, source: Source) -> bool:
    """Whether no joint can have those angles in radians, and all can in degrees."""
    profile = source.profile
    judged = unstated & ~profile.slides & ~profile.wheels
    angles = positions[:, judged]
    lower, upper = profile.motors.lower[judged], profile.motors.upper[judged]

    def outside(factor: float, margin: float) -> bool:
        beyond = np.maximum(lower - angles * factor, angles * factor - upper) > margin
        return bool((beyond.sum(axis=0) > np.isfinite(angles).sum(axis=0) / 10).any())

    # Another zero, sign or order leaves an angle within a turn of its range.
    if not outside(1.0, math.tau):
        return False
    if outside(DEGREE, 3 * BEYOND_LIMIT):
        raise Refusal(
            f"The positions in {source.path} reach {np.nanmax(np.abs(angles)):.4g}, and fit the "
            f"joints of '{profile.name}' neither as radians nor as degrees. Convert them, check "
            "--robot and the joints' order, or insist with --unit position=rad|deg."
        )
    if profile.has_servos and not (np.abs(angles) > PERCENT).any():
        raise Refusal(
            f"The positions in {source.path} are within ±100, so they may be degrees, or percent "
            "of each joint's range, as LeRobot saves them without use_degrees. For degrees, add "
            "--unit position=deg. Convert percent with the arm's calibration."
        )
    return True
