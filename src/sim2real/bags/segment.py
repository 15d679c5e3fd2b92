"""The shape that every recording is given. Joints and feet are in the profile's order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real.robot.state import Array, Imu, JointCommand, Reading, RobotState

Columns = dict[str, npt.NDArray[Any]]
"""Arrays with one row for each sample. A value that was not recorded is NaN, or an empty text."""

ODOMETRY_PARTS = (3, 7, 10)  # where the 13 columns of `odometry` divide


@dataclass(frozen=True)
class Odometry:
    """What the robot's own estimator said. It is never ground truth."""

    position: Array  # (n, 3) m
    orientation: Array  # (n, 4) base to world
    linear_velocity: Array  # (n, 3) m/s, base frame
    angular_velocity: Array  # (n, 3) rad/s, base frame


@dataclass(frozen=True)
class Steps:
    """The m steps of the policy node within a segment."""

    rows: npt.NDArray[np.intp]  # (m,) the sample of the segment that each one answered
    states: RobotState  # what it was given: (m, joints), (m, 4), (m, 3)
    goals: Array  # (m, 3) after capping and ramping
    phases: npt.NDArray[np.object_]  # (m,) values of Phase
    commands: JointCommand  # (m, joints) what it asked for, before the safety monitor
    extras: Mapping[str, Array] = field(default_factory=dict)
    """Every other row of `policy/step`, by name: (m,), such as `task` and `<joint>/noise`."""


@dataclass(frozen=True)
class Segment:
    """n samples with no gap, fault or disarmed stretch among them.

    A field is None where the source lacks it, and otherwise finite throughout. The exceptions are
    a command's `limit`, which may be infinite, its gains, and the targets of a joint that never
    has any: see `Log.require_gains`.
    """

    times: Array  # (n,) s since the log began; rising, but perhaps unevenly
    stamps: npt.NDArray[np.int64]  # (n,) ns on the source's own clock
    positions: Array  # (n, joints) rad
    velocities: Array | None = None  # (n, joints) rad/s
    efforts: Array | None = None  # (n, joints) N·m
    commands: JointCommand | None = None  # (n, joints); row i is sent at sample i, and then holds
    command_times: Array | None = None  # (n,) when each was sent, in a bag; it may precede row i
    imu_orientations: Array | None = None  # (n, 4) IMU to world
    gyro: Array | None = None  # (n, 3) rad/s, IMU frame
    accelerometer: Array | None = None  # (n, 3) m/s², IMU frame
    foot_forces: Array | None = None  # (n, feet) N
    odometry: Odometry | None = None
    goals: Array | None = None  # (n, 3) the policy's own, or else cmd_vel
    phases: npt.NDArray[np.object_] | None = None  # (n,) values of Phase
    wrenches: Array | None = None  # (n, 6) N and N·m on the hand, along its axes and not tared
    steps: Steps | None = None

    def __len__(self) -> int:
        return len(self.times)

    @property
    def seconds(self) -> float:
        return float(self.times[-1] - self.times[0])

    def readings(self) -> Iterator[Reading]:
        """Each sample as a backend would give it, for running an estimator."""
        velocities = self.velocities
        if velocities is None:
            velocities = np.gradient(self.positions, self.times, axis=0)
        return readings({**vars(self), "velocities": velocities})


def readings(samples: Mapping[str, Any]) -> Iterator[Reading]:
    """The rows of some columns as a backend would give them. An optional row of NaN is None."""

    def rows(name: str) -> list[Any]:
        column = samples.get(name)
        if column is None:
            return [None] * len(samples["stamps"])
        absent = np.isnan(column).reshape(len(column), -1).all(axis=1)
        return [None if gone else row for row, gone in zip(column, absent, strict=True)]

    imus = (
        None if gyro is None or force is None else Imu(orientation, gyro, force)
        for orientation, gyro, force in zip(
            rows("imu_orientations"), rows("gyro"), rows("accelerometer"), strict=True
        )
    )
    others = map(rows, ("efforts", "foot_forces", "temperatures", "battery"))
    stamps = samples["stamps"].tolist()
    return map(Reading, stamps, samples["positions"], samples["velocities"], imus, *others)


def take(columns: Columns, rows: Any) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def blank(like: npt.NDArray[Any], count: int) -> npt.NDArray[Any]:
    """`count` rows of a column in which nothing was recorded."""
    nothing = {"O": "", "f": np.nan}.get(like.dtype.kind, 0)
    return np.full((count, *like.shape[1:]), nothing, like.dtype)


def length(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def join(parts: Sequence[Columns]) -> Columns:
    """One after another. A column that a part lacks is blank there."""
    parts = [part for part in parts if part]
    if len(parts) == 1:
        return dict(parts[0])
    examples = {name: column for part in parts for name, column in part.items()}
    return {
        name: np.concatenate([p[name] if name in p else blank(like, length(p)) for p in parts])
        for name, like in examples.items()
    }


def recorded(name: str, column: npt.NDArray[Any]) -> npt.NDArray[np.bool_]:
    """(n,) whether each row of a column holds a usable value."""
    if column.dtype.kind == "O":
        return np.asarray(column != "")
    values = column[:, :3] if name == "commands" else column  # Gains and limit may be unknown.
    return np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
