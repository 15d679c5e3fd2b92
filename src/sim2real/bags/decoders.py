"""From the messages of each role to columns. Joints are matched by name where there are names."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sim2real.bags import cdr
from sim2real.bags.cdr import Group
from sim2real.bags.readers import READERS, Read
from sim2real.bags.segment import Columns, join, take
from sim2real.bags.source import Source, plain_commands
from sim2real.bags.storage import Messages
from sim2real.robot.state import Array

JOINT_STATE = "sensor_msgs/msg/JointState"
IMU = "sensor_msgs/msg/Imu"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/Twist"
BATTERY_STATE = "sensor_msgs/msg/BatteryState"
STRING = "std_msgs/msg/String"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
COLUMNS = ("position", "velocity", "effort")
ODOMETRY_PATHS = (
    "pose.pose.position",
    "pose.pose.orientation",
    "twist.twist.linear",
    "twist.twist.angular",
)
MONITOR = "safety_monitor"
_BASE_ROWS = ("orientation/", "angular_velocity/", "linear_velocity/")


class Unusable(ValueError):
    """Messages that are whole, but lack a row or a column."""


def decode(role: str, kind: str, messages: Messages, source: Source) -> tuple[Columns, list[str]]:
    """Columns with `received` and `stamps` among them, and why any messages are left out."""
    data, received = messages.data, np.array(messages.received, np.int64)
    if role == "diagnostics":  # Each has a layout of its own, and only the monitor's are read.
        keep = [index for index, message in enumerate(data) if MONITOR.encode() in message]
        data, received = [data[index] for index in keep], received[keep]
    parts, causes, seen = [], [], 0
    for rows, group in _groups(kind, data):
        seen += len(rows)
        try:
            columns = decoders()[role][kind](group, source)
        except Unusable as error:
            causes += [str(error)] * len(rows)
            continue
        stamps = group.stamps() if isinstance(group, Group) else np.zeros(len(rows), np.int64)
        parts.append({"index": rows, "received": received[rows], "stamps": stamps, **columns})
    joined = join(parts)
    order = joined.pop("index", np.zeros(0, int)).argsort()
    return take(joined, order), causes + ["they are damaged"] * (len(data) - seen)


def _groups(kind: str, data: Sequence[bytes]) -> Iterator[tuple[np.ndarray, Group | np.ndarray]]:
    standard = any(kind in kinds for kinds in _STANDARD.values())
    return cdr.groups(kind, data) if standard else cdr.matrices(data)


def _rows(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    for name in wanted:
        if names.count(name) != 1:
            raise Unusable(
                f"the row '{name}' is there {names.count(name)} times, "
                f"among: {', '.join(names[:24]) or 'no names'}"
            )
    return [names.index(name) for name in wanted]


def _column(group: Group, path: str, rows: Sequence[int], size: int) -> Array | None:
    values = group[path] if path in group else np.zeros((0, 0))
    if values.shape[1] not in (0, size):
        raise Unusable(f"there are {values.shape[1]} values in '{path}' for {size} rows")
    return values[:, rows].astype(float) if values.shape[1] else None


def _table(group: Group, wanted: Sequence[str], needs: Sequence[str]) -> list[Array | None]:
    """The three columns of some rows of a JointState."""
    names = group.texts["name"]
    table = [_column(group, column, _rows(names, wanted), len(names)) for column in COLUMNS]
    for column, values in zip(COLUMNS, table, strict=True):
        if values is None and column in needs:
            raise Unusable(f"their '{column}' is empty")
    return table


def _named(names: Sequence[str], table: Sequence[Array | None]) -> Columns:
    return {name: values for name, values in zip(names, table, strict=False) if values is not None}


def _joint_states(group: Group, source: Source) -> Columns:
    table = _table(group, source.names, ["position"])
    return _named(("positions", "velocities", "efforts"), table)


def _commands(group: Group, source: Source) -> Columns:
    commands = plain_commands(*_table(group, source.names, ["position"]))  # type: ignore[arg-type]
    gains = [f"{name}/gains" for name in source.names]
    if gains[0] in group.texts["name"]:
        commands[:, 3:] = np.stack(_table(group, gains, COLUMNS), axis=1)  # type: ignore[arg-type]
    return {"commands": commands}


def _trajectory(group: Group, source: Source) -> Columns:
    names = group.texts["joint_names"]
    if "points.1.positions" in group:
        raise Unusable("they have several points, so the target at each moment is unknown")
    rows = _rows(names, source.names)
    paths = (f"points.0.{column}" for column in ("positions", "velocities", "effort"))
    targets, *others = (_column(group, path, rows, len(names)) for path in paths)
    if targets is None:
        raise Unusable("they hold no positions")
    return {"commands": plain_commands(targets, *others)}


def _array(group: Group, source: Source) -> Columns:
    targets = _column(group, "data", source.unnamed_order().tolist(), len(source.names))
    if targets is None:
        raise Unusable("they are empty")
    return {"commands": plain_commands(targets)}


def _efforts(name: str, group: Group, source: Source) -> Columns:
    rows = source.profile.feet if name == "foot_forces" else source.names
    return _named([name], _table(group, rows, ["effort"])[2:])


def _imu(group: Group, _: Source) -> Columns:
    columns = {
        "gyro": group["angular_velocity"].astype(float),
        "accelerometer": group["linear_acceleration"].astype(float),
    }
    orientations = group["orientation"].astype(float)
    absent = (group["orientation_covariance"][:, 0] == -1) | ~orientations.any(axis=1)
    orientations[absent] = np.nan
    return columns if absent.all() else {**columns, "imu_orientations": orientations}


def _odometry(group: Group, _: Source) -> Columns:
    return {"odometry": np.hstack([group[path] for path in ODOMETRY_PATHS]).astype(float)}


def _twist(prefix: str, group: Group, _: Source) -> Columns:
    linear, angular = group[f"{prefix}linear"], group[f"{prefix}angular"]
    return {"goals": np.hstack([linear[:, :2], angular[:, 2:]]).astype(float)}


def _wrench(group: Group, _: Source) -> Columns:
    return {"wrenches": np.hstack([group["wrench.force"], group["wrench.torque"]]).astype(float)}


def _battery(group: Group, _: Source) -> Columns:
    return {"battery": group["percentage"][:, 0].astype(float)}


def _text(name: str, path: str, group: Group, _: Source) -> Columns:
    return {name: np.array([group.texts[path][0]] * len(group), object)}


def _step(group: Group, source: Source) -> Columns:
    names = [name for name in group.texts["name"] if name not in source.names]
    base = [f"{_BASE_ROWS[0]}{axis}" for axis in "xyzw"]
    base += [f"{row}{axis}" for row in _BASE_ROWS[1:] for axis in "xyz"]
    goals = [f"goal/{index}" for index in range(3)]
    columns = _named(("positions", "velocities"), _table(group, source.names, COLUMNS[:2]))
    for name, rows in (("base", base), ("goals", goals)):
        columns |= _named([name], _table(group, rows, COLUMNS[:1]))
    extras = [name for name in names if name not in base + goals]
    if extras and (values := _table(group, extras, COLUMNS[:1])[0]) is not None:
        columns |= {f"extra/{name}": values[:, index] for index, name in enumerate(extras)}
    return columns | _text("phases", "header.frame_id", group, source)


def _monitor_status(group: Group, _: Source) -> Columns:
    texts, values = {path: text[0] for path, text in group.texts.items()}, {}
    for path, text in texts.items():
        status = ".".join(path.split(".")[:2])
        if path.endswith(".key") and texts.get(f"{status}.name") == MONITOR:
            values[text] = texts[f"{path.removesuffix('key')}value"]
    columns = {k: np.array([values.get(k, "")], object) for k in ("mode", "fault", "hazards")}
    for key, text in values.items():
        if key.startswith("clamps/") or key.endswith("_states"):
            with contextlib.suppress(ValueError):
                columns[key] = np.array([float(text)])
    if not values:
        raise Unusable("")
    return take(columns, np.zeros(len(group), int))


def _packets(read: Read, matrix: np.ndarray, source: Source) -> Columns:
    try:
        return read(matrix, source.profile)
    except ValueError as error:
        raise Unusable(str(error)) from None


_STANDARD: dict[str, dict[str, Callable[..., Columns]]] = {
    "joint_states": {JOINT_STATE: _joint_states},
    "joint_commands": {
        JOINT_STATE: _commands,
        "trajectory_msgs/msg/JointTrajectory": _trajectory,
        "std_msgs/msg/Float64MultiArray": _array,
        "std_msgs/msg/Float32MultiArray": _array,
    },
    "imu": {IMU: _imu},
    "foot_forces": {JOINT_STATE: functools.partial(_efforts, "foot_forces")},
    "motor_temperatures": {JOINT_STATE: functools.partial(_efforts, "temperatures")},
    "battery_state": {BATTERY_STATE: _battery},
    "wrench": {"geometry_msgs/msg/WrenchStamped": _wrench},
    "odom": {ODOMETRY: _odometry},
    "cmd_vel": {
        TWIST: functools.partial(_twist, ""),
        "geometry_msgs/msg/TwistStamped": functools.partial(_twist, "twist."),
    },
    "policy/step": {JOINT_STATE: _step},
    "policy/command": {JOINT_STATE: _commands},
    "safety/mode": {STRING: functools.partial(_text, "modes", "data")},
    "diagnostics": {DIAGNOSTICS: _monitor_status},
}


@functools.cache
def decoders() -> dict[str, dict[str, Callable[..., Columns]]]:
    """For each role, the types of message that can fill it."""
    found = {role: dict(kinds) for role, kinds in _STANDARD.items()}
    for reader in READERS.usable().values():
        found["joint_states"][reader.state_type] = functools.partial(_packets, reader.states)
        found["joint_commands"][reader.command_type] = functools.partial(_packets, reader.commands)
    return found
