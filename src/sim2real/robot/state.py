"""What passes between a robot and its controller.

Units are SI, frames follow REP 103, and quaternions are x, y, z, w. Stamps are whole nanoseconds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
Mask = npt.NDArray[np.bool_]
Pixels = npt.NDArray[np.uint8]

NANOSECONDS = 1_000_000_000
GRAVITY = 9.81


def states_in(period: float, state_period: float) -> float:
    """How many states a period lasts. Within a microsecond of a whole number, it is that."""
    whole = round(period / state_period)
    return float(whole) if abs(whole * state_period - period) <= 1e-6 else period / state_period


def level() -> Array:
    """The orientation of a level robot that faces along x."""
    return np.array([0.0, 0.0, 0.0, 1.0])


@dataclass(frozen=True, slots=True)
class Imu:
    """One sample, in the IMU's own frame."""

    orientation: Array | None  # (4,) IMU to world; None if the IMU does not fuse one
    angular_velocity: Array  # (3,) rad/s
    linear_acceleration: Array  # (3,) m/s², specific force: +g upwards at rest

    @property
    def has_orientation(self) -> bool:
        """A broadcaster passes on the zeros or the NaN of an interface that nothing writes."""
        turn = self.orientation
        return turn is not None and bool(turn.any()) and not np.isnan(turn).all()


@dataclass(frozen=True, slots=True)
class Fix:
    """Where a motion capture saw the base."""

    stamp: int  # when, on the states' clock
    position: Array  # (3,) m
    orientation: Array  # (4,) base to room


@dataclass(frozen=True, slots=True)
class Reading:
    """What a robot's sensors say at one moment. Joints and feet are in the profile's order."""

    stamp: int
    joint_positions: Array  # (joints,) rad
    joint_velocities: Array  # (joints,) rad/s
    imu: Imu | None = None
    joint_efforts: Array | None = None  # (joints,) N·m
    foot_forces: Array | None = None  # (feet,) N
    motor_temperatures: Array | None = None  # (joints,) °C
    battery: float | None = None  # 0 empty, 1 full
    fix: Fix | None = None  # the newest
    wrench: Array | None = None  # (6,) N and N·m on the hand, at its point and along its axes


@dataclass(frozen=True, slots=True)
class Image:
    """One frame of a camera."""

    stamp: int
    pixels: Pixels  # (height, width, 3) red, green and blue, from the top row down


@dataclass(frozen=True, slots=True)
class RobotState:
    """What a policy is given. Joints are in the order of `Policy.joint_names`."""

    joint_positions: Array  # (joints,) rad
    joint_velocities: Array  # (joints,) rad/s
    orientation: Array = field(default_factory=level)  # (4,) base to world
    angular_velocity: Array = field(default_factory=lambda: np.zeros(3))  # (3,) rad/s, base frame
    linear_velocity: Array | None = None  # (3,) m/s, base frame; only some policies need it
    image: Image | None = None  # the newest frame, for a policy that has a camera
    # (points,) m: the ground's height less the base's, on the contract's grid; NaN where unknown
    height_scan: Array | None = None
    images: Mapping[str, Image] = field(default_factory=dict)  # likewise, of named `cameras`
    depth_rays: Array | None = None  # (rays,) m, as the contract's `depth_rays.of` gives them
    position: Array | None = None  # (3,) m in `odom`, for a policy that flies
    track: Any = None  # a `robot.flight.track.Ahead`, for one that races
    wrench: Array | None = None  # (6,) N and N·m on the tool, for one that assembles

    def frame(self, camera: str) -> Image | None:
        """That camera's newest. The one of a contract's `camera` has no name."""
        return self.images.get(camera, None if camera else self.image)


@dataclass(frozen=True, slots=True)
class JointCommand:
    """For each motor: apply effort + kp (position − q) + kd (velocity − dq), within ±limit."""

    position: Array  # (joints,) rad
    velocity: Array  # (joints,) rad/s
    effort: Array  # (joints,) N·m
    kp: Array  # (joints,) N·m/rad
    kd: Array  # (joints,) N·m·s/rad
    limit: Array  # (joints,) N·m; zero means no torque at all

    def torque(self, positions: Array, velocities: Array) -> Array:
        """The torque that this command asks for in the given state, before any limit."""
        return (
            self.effort
            + self.kp * (self.position - positions)
            + self.kd * (self.velocity - velocities)
        )

    def table(self) -> Array:
        """(6, joints), with rows in the order of the fields: `JointCommand(*table)` undoes it."""
        return np.array([self.position, self.velocity, self.effort, self.kp, self.kd, self.limit])
