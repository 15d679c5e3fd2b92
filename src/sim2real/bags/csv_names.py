"""What a column's name says. One unknown word, and it says nothing: `foot_pos_x` is no joint's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sim2real.bags.csv_units import TIME, UNITS, is_unit, spelling, words

_MEANINGS = {
    "time": "time times t ts timestamp timestamps stamp elapsed epoch unix datetime",
    "position": "position positions pos q qpos angle angles theta",
    "velocity": "velocity velocities vel dq qdot qvel speed",
    "effort": "effort efforts torque torques tau",
    "kp": "kp",
    "kd": "kd",
    "temperature": "temperature temperatures temp",
    "target": "target targets tgt des desired cmd command commands commanded lowcmd ref reference "
    "setpoint goal",
    "orientation": "orientation quaternion quat",
    "rpy": "rpy euler",
    "gyro": "gyro gyr gyroscope",
    "accelerometer": "accelerometer acceleration accel acc",
    "foot_force": "force forces",
    "name": "name names",
    # What may come with any of them, and changes nothing.
    "": "joint joints motor dof state states lowstate field header data observation measured meas "
    "actual present real est feedback fb imu base body linear lin foot feet",
}
_VOCABULARY = {word: meaning for meaning, text in _MEANINGS.items() for word in text.split()}
_PHRASES = {
    r"\b(ang|angular) (vel|velocity|rate)\b": "gyro",
    r"\b(q dot|q d(?= \d))\b": "dq",
    r"\bg([xyz])\b": r"gyro \1",
    r"\ba([xyz])\b": r"acc \1",
    r"\bq ?([xyzw])\b": r"quat \1",
    r"^action(?= .*pos$)": "target",  # LeRobot's. Elsewhere an action is a network's output.
}
_AXES = {"x": 0, "y": 1, "z": 2, "w": 3, "roll": 0, "pitch": 1, "yaw": 2}
_NAMESPACE = re.compile(r"^(?!.*truth)(/[^/]+)*?/(?=(joint_\w+s|imu|low(state|cmd)|foot_forces)/)")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]")
OF_JOINTS = tuple(quantity for quantity, (_, sliding) in UNITS.items() if sliding)
SENSORS = {"orientation": 4, "rpy": 3, "gyro": 3, "accelerometer": 3}  # and their axes


@dataclass(frozen=True)
class Label:
    quantity: str  # one of UNITS, `name` for a column of joints' names, or empty
    slot: int | None  # which joint, foot or axis
    number: int | None  # where it has one in place of a name
    unit: str  # as it is written, or empty


def plain(name: str) -> list[str]:
    """The words by which a joint or a foot is known: `FL_hip` is `FL_hip_joint`."""
    short = [word for word in words(name) if word not in ("joint", "link")]
    return short if any(not word.isdigit() for word in short) else words(name)


def read_label(name: str, unit: str, joints: Sequence[str], feet: Sequence[str]) -> Label:
    """`unit` is that of a row of units, if there is one."""
    name = _NAMESPACE.sub("", name)
    for bracket in _BRACKETS.finditer(name):
        inside = words(bracket[1])
        named = _take(inside, joints)[0] is not None or set(inside) <= {*_VOCABULARY, *_AXES}
        if is_unit(bracket[1]) or not named or not inside:
            name, unit = name.replace(bracket[0], " "), bracket[1]
    found = words(name)  # A wheel's joint may have its foot's name.
    joint, rest = _take(found, () if {"force", "forces"} & set(found) else joints)
    rest, suffix, number = _ends(rest)
    unit, text = unit or suffix, " ".join(rest)
    for phrase, meaning in _PHRASES.items():
        text = re.sub(phrase, meaning, text)
    legs = [re.sub("(?i)foot", "", foot) for foot in feet if joint is None]
    foot, rest = _take(text.split(), legs)
    axes = [word for word in rest if word in _AXES]
    said = {_VOCABULARY.get(word, "?") for word in rest if word not in _AXES} - {""}
    quantity, slot = "", joint
    if foot is not None or {"foot", "feet"} & set(rest):
        if said - {"effort"} == {"foot_force"} and axes in ([], ["z"]):
            quantity, slot = "foot_force", foot
    elif joint is None and (axes or said & SENSORS.keys()):
        quantity, slot = _sensor(said, axes, number)
    elif joint is None and number is None:
        quantity = "time" if said == {"time"} or (not said and spelling(unit) in TIME) else ""
    elif not axes and (joint is None or number is None) and (rest or joint is not None):
        quantity = _of_joint(said, spelling(unit))
    return Label(quantity, slot, number, unit)


def _take(found: list[str], names: Sequence[str]) -> tuple[int | None, list[str]]:
    """Which of the names is among the words, the longest first, and the other words."""
    for index, own in sorted(enumerate(map(plain, names)), key=lambda pair: -len(pair[1])):
        for start in range(len(found)):
            if own and found[start : start + len(own)] == own:
                return index, found[:start] + found[start + len(own) :]
    return None, found


def _ends(found: list[str]) -> tuple[list[str], str, int | None]:
    """The words less a unit at their end and a number anywhere, and those two."""

    def less_unit(found: list[str]) -> tuple[list[str], str]:
        start = next((i for i in range(len(found)) if is_unit("".join(found[i:]))), len(found))
        return found[:start], "/".join(found[start:])

    found, unit = less_unit(found)
    numbers = [word for word in found if word.isdecimal() and len(word) < 6]
    if len(numbers) != 1:
        return found, unit, None
    found.remove(numbers[0])
    return *(less_unit(found) if not unit else (found, unit)), int(numbers[0])


def _sensor(said: set[str], axes: list[str], number: int | None) -> tuple[str, int | None]:
    if len(axes) == 1 and len(axes[0]) > 1 and said <= {"orientation", "rpy"}:
        said = {"rpy"}
    quantity = said.pop() if len(said) == 1 else ""
    slots = [_AXES[axis] for axis in axes] + ([] if number is None else [number])
    # Some count a quaternion from w, and some from x.
    if len(slots) != 1 or slots[0] >= SENSORS.get(quantity, 0):
        return "", None
    return ("", None) if quantity == "orientation" and not axes else (quantity, slots[0])


def _of_joint(said: set[str], unit: str) -> str:
    what = said - {"target"}
    if not what:
        fitting = (q for q in ("velocity", "effort") if any(unit in units for units in UNITS[q]))
        what = {next(fitting, "position")}
    quantity = what.pop() if len(what) == 1 else ""
    if "target" in said and quantity not in ("kp", "kd"):
        return {"position": "target", "velocity": "target_velocity"}.get(quantity, "")
    return quantity if quantity in (*OF_JOINTS, "name") else ""
