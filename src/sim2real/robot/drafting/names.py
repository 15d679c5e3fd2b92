"""What people call a robot's parts, and how a note lists them."""

import re
from collections.abc import Container, Iterable

FOOT = re.compile(r"foot|toe|paw|ankle|(?<![a-z])sole", re.IGNORECASE)
LEG = re.compile(rf"{FOOT.pattern}|leg|knee|thigh|calf|shank|shin|femur|tibia", re.IGNORECASE)
NO_LEG = re.compile(r"caster|propeller|finger|thumb|grip|wrist|hand(?!le)", re.IGNORECASE)
FINGER = re.compile(r"finger|thumb|jaw|knuckle|claw|gripper(?!_link$)", re.IGNORECASE)
WHEEL = re.compile(r"wheel|(?<![a-z])t[iy]re", re.IGNORECASE)
ROTOR = re.compile(r"propeller|(?<![a-z])(prop|rotor)", re.IGNORECASE)
LEFT = re.compile(r"left|(?<![a-z])(l|l[fhrb]|[fhrb]l)(?![a-z])", re.IGNORECASE)
FRONT = re.compile(r"front|fore|(?<![a-z])(f|f[lr]|[lr]f)(?![a-z])", re.IGNORECASE)
IMU = re.compile(r"(?<![a-z])imu", re.IGNORECASE)


def listing(names: Iterable[str]) -> str:
    """The first few names."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:4]) + (f" and {len(unique) - 4} more" if len(unique) > 4 else "")


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name
