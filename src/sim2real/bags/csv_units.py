"""The units in which a table's columns come, as people spell them."""

import math
import re
from collections.abc import Mapping

Units = Mapping[str, float]
"""From a spelling, with only its letters and digits, to the factor that makes it SI."""

DEGREE = math.pi / 180


def _spelled(**factors: float) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split("_")}


def _each_second(units: Units) -> dict[str, float]:
    ends = ("s", "ps", "s1", "sec", "pers", "persec", "persecond")
    return {name + end: factor for name, factor in units.items() for end in ends}


TIME = _spelled(
    s_sec_secs_second_seconds=1.0,
    ms_msec_millis_millisec_millisecond_milliseconds=1e-3,
    us_usec_micros_microsec_microsecond_microseconds=1e-6,
    ns_nsec_nsecs_nanos_nanosec_nanosecond_nanoseconds=1e-9,
)
ANGLE = _spelled(rad_radian_radians=1.0, deg_degree_degrees=DEGREE, mrad=1e-3)
LENGTH = _spelled(m_meter_meters_metre_metres=1.0, cm=1e-2, mm=1e-3)
TURNING = _each_second(ANGLE) | _spelled(dps=DEGREE, rpm=math.tau / 60)
SPEED = _each_second(LENGTH)
TORQUE = _spelled(nm=1.0, nmm_mnm=1e-3)
FORCE = _spelled(n_newton_newtons=1.0)
ACCELERATION = _spelled(ms2_mps2_mss_msec2=1.0, g=9.80665)  # the unit, by its definition
CELSIUS = _spelled(c_degc_celsius=1.0)

UNITS: dict[str, tuple[Units, Units]] = {  # of a turning joint or a sensor, and of a slide
    "time": (TIME, {}),
    "position": (ANGLE, LENGTH),
    "target": (ANGLE, LENGTH),
    "velocity": (TURNING, SPEED),
    "target_velocity": (TURNING, SPEED),
    "effort": (TORQUE, FORCE),
    "kp": (_spelled(nmrad=1.0), _spelled(nm=1.0)),
    "kd": (_spelled(nmsrad=1.0), _spelled(nsm=1.0)),
    "temperature": (CELSIUS, CELSIUS),
    "orientation": ({}, {}),
    "rpy": (ANGLE, {}),
    "gyro": (TURNING, {}),
    "accelerometer": (ACCELERATION, {}),
    "foot_force": (FORCE, {}),
}
"""By quantity: all that a table may hold."""
_SPELLINGS = {name for pair in UNITS.values() for units in pair for name in units}


def words(text: str) -> list[str]:
    """In lower case, and with each number apart: `jointPos_3 [°]` is joint, pos, 3, deg."""
    text = text.translate({0xB0: " deg ", 0xB5: "u", 0x3BC: "u", 0xB2: "2"})
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text)
    return re.findall(r"\d+|(?:[^\W\d_]|\ufffd)+", text.lower())


def spelling(unit: str) -> str:
    return "".join(words(unit))


def is_unit(text: str) -> bool:
    return spelling(text) in _SPELLINGS
