"""A recorded motion that a policy follows (after Liao et al., 2025), and playing it back.

Such a policy's goal is (time in the motion, share, 0). At a share of 0 the reference stands still
in the motion's first pose, whichever way the robot faces.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import PlainSerializer, PlainValidator, model_validator

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_text
from sim2real.robot import floats
from sim2real.robot.state import Array
from sim2real.robot.units import HERTZ, within
from sim2real.schema import Names, Section

BASE = 7  # columns before the joints': x, y, z, and the orientation as x, y, z, w
MOST_FRAMES = 30_000
FADE_IN, FADE_OUT = 0.3, 1.0  # s
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def _frames(value: Any) -> Array:
    try:
        frames = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("expected rows of numbers, all equally long") from None
    if frames.ndim != 2 or not 2 <= len(frames) <= MOST_FRAMES or not np.isfinite(frames).all():
        raise ValueError(f"expected 2 to {MOST_FRAMES:,} rows of finite numbers")
    frames.flags.writeable = False
    return frames


class Motion(Section):
    rate: Annotated[float, within(1, 1000, HERTZ)]
    joints: Names  # of the columns that follow the base's
    anchor: dict[str, Literal["x", "y", "z"]]  # the joints from the base to the watched link
    frames: Annotated[Any, PlainValidator(_frames), PlainSerializer(np.ndarray.tolist)]

    @property
    def seconds(self) -> float:
        return (len(self.frames) - 1) / self.rate

    @model_validator(mode="after")
    def _whole(self) -> "Motion":
        if (found := self.frames.shape[1]) != BASE + len(self.joints):
            raise ValueError(
                f"a frame has {found} values. It needs the base's x, y, z and quaternion, and "
                f"then {len(self.joints)} joints"
            )
        if np.abs(np.linalg.norm(self.frames[:, 3:BASE], axis=1) - 1).max() > 0.01:
            raise ValueError("columns 4 to 7 are not always a unit quaternion. Check their order")
        if np.abs(self.frames[:, BASE:]).max() > 2 * np.pi:
            raise ValueError("its joints turn more than once. If they are in degrees, give radians")
        if unknown := self.anchor.keys() - set(self.joints):
            raise ValueError(f"anchor has '{min(unknown)}', which is not among its joints")
        return self


def read_frames(path: Path) -> list[list[float]]:
    """The rows of numbers in a CSV file, below any title or header."""
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(path, "motion", 32 * MEGABYTE).splitlines(), 1):
        line = line.replace(",", ".") if re.search("[;\t]", line) else line
        cells = re.findall(r'[^,;\s"]+', line.replace("\N{MINUS SIGN}", "-"))
        row = [float(cell) for cell in cells if re.fullmatch(_NUMBER, cell)]
        if len(row) < len(cells):
            if not rows and len(row) < BASE:
                continue
            odd = next(cell for cell in cells if not re.fullmatch(_NUMBER, cell))
            raise Refusal(f"{path}, line {number}: {odd!r:.40} is no number. Correct it.")
        if row and rows and len(row) != len(rows[0]):
            raise Refusal(f"{path}, line {number}: expected {len(rows[0])} numbers. Correct it.")
        rows += [row] * bool(row)
    return rows


class Reference(NamedTuple):
    """What each robot is to do now. Joints are in the contract's order."""

    joint_positions: Array  # (robots, joints) rad
    joint_velocities: Array  # (robots, joints) rad/s
    turn: Array  # (robots, 3, 3) from its anchor link to the robot's own


class Follower:
    """It turns the motion to where each robot faces, for as long as its share is 0."""

    def __init__(self, motion: Motion, joints: Sequence[str], robots: int = 1):
        self._motion = motion
        self._positions = motion.frames[:, [BASE + motion.joints.index(name) for name in joints]]
        rates = np.diff(self._positions, axis=0) * motion.rate
        self._velocities = np.vstack([rates, rates[-1]])
        self._anchor = [(joints.index(name), "xyz".index(a)) for name, a in motion.anchor.items()]
        turns = self._of_anchor(motion.frames[:, 3:BASE], self._positions)
        self._yaws = np.unwrap(_yaw(turns))
        tilts = _multiply(_about(2, -self._yaws), turns)
        self._tilts = tilts * np.copysign(1, tilts[:, 3:])
        self.heading = np.full(robots, np.nan)
        """(robots,) rad that are added to the motion's yaw. Set it to NaN to find it anew."""

    def pose(self, goal: Array) -> Array:
        """(robots, joints) rad, for (robots, 3) goals."""
        return self._faded(self._positions, self._positions[0], goal)

    def reference(self, goal: Array, orientation: Array, positions: Array) -> Reference:
        own = self._of_anchor(orientation, positions)
        yaw = self._at(self._yaws[:, None], goal)[:, 0]
        free = np.isnan(self.heading) | (goal[:, 1] <= 0)
        self.heading = np.where(free, _yaw(own) - yaw, self.heading)
        tilt = self._faded(self._tilts, self._tilts[0], goal)
        wanted = _multiply(_about(2, yaw + self.heading), tilt)
        apart = _multiply(own * (-1, -1, -1, 1), wanted)
        apart /= np.linalg.norm(apart, axis=1, keepdims=True)
        turn = np.array(floats.matrix([*apart.T])).T.reshape(-1, 3, 3)
        return Reference(self.pose(goal), self._faded(self._velocities, 0.0, goal), turn)

    def _faded(self, table: Array, still: Array | float, goal: Array) -> Array:
        return still + np.clip(goal[:, 1:2], 0, 1) * (self._at(table, goal) - still)

    def _at(self, table: Array, goal: Array) -> Array:
        place = np.clip(np.nan_to_num(goal[:, 0]) * self._motion.rate, 0, len(table) - 1)
        before = np.minimum(place.astype(int), len(table) - 2)
        return table[before] + (place - before)[:, None] * (table[before + 1] - table[before])

    def _of_anchor(self, orientation: Array, positions: Array) -> Array:
        for joint, axis in self._anchor:
            orientation = _multiply(orientation, _about(axis, positions[:, joint]))
        return orientation


class Playback:
    """The goals that play a motion once. A halt fades it out, and the next run begins anew."""

    def __init__(self, seconds: float):
        self._seconds, self._time, self._share, self._ending = seconds, 0.0, 0.0, False

    def step(self, seconds: float, halt: bool) -> Array:
        self._ending |= halt or self._time >= self._seconds
        if self._ending:
            self._share = max(self._share - seconds / FADE_OUT, 0.0)
            self._ending = bool(self._share) or not halt
        else:
            self._share = min(self._share + seconds / FADE_IN, 1.0)
        self._time = self._time + seconds if self._share else 0.0
        return np.array([self._time, self._share, 0.0])


def _multiply(a: Array, b: Array) -> Array:
    return np.array(floats.multiply([*a.T], [*b.T])).T


def _about(axis: int, angles: Array) -> Array:
    turns = np.zeros((len(angles), 4))
    turns[:, axis], turns[:, 3] = np.sin(angles / 2), np.cos(angles / 2)
    return turns


def _yaw(turns: Array) -> Array:
    x, y, z, w = turns.T
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
