"""A log on an even grid of times, with its commands available at any delay."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import numpy.typing as npt
from scipy.interpolate import CubicSpline
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation

from sim2real.bags.log import Log
from sim2real.bags.segment import Segment
from sim2real.errors import Refusal
from sim2real.estimation.estimator import Estimator
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Mask
from sim2real.sim.actuators import Motors
from sim2real.sim.simulated_robot import LONGEST_TIMESTEP as TIMESTEP

LONGEST_DELAY = 0.12  # s. So much of each segment's start answers commands that were not recorded.
MOST_SECONDS = 240.0  # of a longer log, the start is used
SPARSE = 0.025  # s between samples, beyond which straight lines cut the corners of a motion
Rows = npt.NDArray[np.intp]


@dataclass(frozen=True)
class Trace:
    """n samples: the segments one after another. The IMU's are in the base frame."""

    profile: Profile
    period: float  # s, a whole number of physics steps
    times: Array  # (n,) s
    settled: Mask  # (n,) false near a segment's ends, and where a motor has no stiffness
    positions: Array  # (n, joints)
    velocities: Array  # (n, joints), from the positions if none were logged
    efforts: Array | None  # (n, joints)
    gyro: Array | None  # (n, 3); this and the next two come together
    accelerometer: Array | None  # (n, 3)
    orientations: Array | None  # (n, 4) base to world
    base_velocities: Array | None  # (n, 3) in the base frame, as estimated
    command_times: Array  # (m,)
    commands: Array  # (m, 4, joints): the torque asked for at rest at zero, kp, kd and the limit

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def up(self) -> Array:
        """(n, 3) in the base frame. Without an IMU the base counts as level."""
        if self.orientations is None:
            return np.tile([0.0, 0.0, 1.0], (len(self), 1))
        return -rotations.projected_gravity(self.orientations)

    def smooth(self, values: Array, derivative: int = 0) -> Array:
        """With less noise and no lag, by cubics fitted over 45 ms."""
        width = max(2 * round(0.02 / self.period) + 1, 5)
        return savgol_filter(values, width, 3, derivative, self.period, axis=0)

    def commands_over(self, starts: Array, seconds: float) -> Array:
        """(..., 4, joints): the means from each start, which are continuous in a delay."""
        return (self._integral(starts + seconds) - self._integral(starts)) / seconds

    def torques(self, delay: float) -> Array:
        """(n, joints) that motors of full strength would give around each sample."""
        # A simulator holds each torque for one step, and so acts as if it came half a step sooner.
        starts = self.times - delay - (self.period - TIMESTEP) / 2
        commands = self.commands_over(starts, self.period)
        return torque(Motors(self.profile), commands, self.positions, self.velocities)

    def windows(self, usable: Mask, seconds: float) -> Rows:
        """(windows, samples): usable stretches of this length, each from the last one's end."""
        steps = max(round(seconds / self.period), 1)
        edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
        starts = [start for first, end in edges for start in range(first, end - steps, steps)]
        return np.array(starts, np.intp)[:, None] + np.arange(steps + 1)

    @cached_property
    def _sums(self) -> Array:
        areas = self.commands[:-1] * np.diff(self.command_times)[:, None, None]
        return np.concatenate([np.zeros_like(areas[:1]), np.cumsum(areas, axis=0)])

    def _integral(self, times: Array) -> Array:
        rows = np.maximum(np.searchsorted(self.command_times, times, "right") - 1, 0)
        since = times - self.command_times[rows]
        return self._sums[rows] + self.commands[rows] * since[..., None, None]


def torque(motors: Motors, commands: Array, positions: Array, velocities: Array) -> Array:
    """At full strength, for rows of `Trace.commands`."""
    pull, kp, kd, limit = np.moveaxis(commands, -2, 0)
    return motors.rated(pull - kp * positions - kd * velocities, velocities, limit)


def trace_of(log: Log, extra_noise: bool = False) -> Trace:
    """`extra_noise` adds as much white noise again as the sensors have, to measure its effect."""
    log.require_gains()
    segments = _first_segments(log)
    usual = sum(s.seconds for s in segments) / sum(len(s) - 1 for s in segments)
    period = max(round(usual / TIMESTEP), 2) * TIMESTEP
    if extra_noise:
        random = np.random.default_rng(0)
        segments = [_noisier(segment, random) for segment in segments]
    # Only the order of the segments matters, and a log's clock may jump between them.
    starts = np.cumsum([0.0, *(segment.seconds + 1 for segment in segments)])
    parts = [
        _resampled(log.profile, replace(s, times=s.times - s.times[0] + start), period)
        for s, start in zip(segments, starts, strict=False)
    ]
    columns = {
        name: None
        if any(p[name] is None for p in parts)
        else np.concatenate([p[name] for p in parts])
        for name in parts[0]
    }
    return Trace(log.profile, period, **columns)  # type: ignore[arg-type]


def _first_segments(log: Log) -> list[Segment]:
    found = [s for s in log.segments if s.seconds > 2 * LONGEST_DELAY and len(s) > 8]
    # A few samples without the IMU are better left out than the IMU as a whole.
    with_imu = [s for s in found if s.gyro is not None and s.accelerometer is not None]
    if 2 * sum(map(len, with_imu)) > sum(map(len, found)):
        found = with_imu
    if not found:
        raise Refusal(
            f"{log.source} has no unbroken stretch of {2 * LONGEST_DELAY:g} s. "
            "Record a longer log, or bridge its gaps with --max-gap."
        )
    before = np.cumsum([0.0, *(segment.seconds for segment in found)])
    return [s for s, seconds in zip(found, before, strict=False) if seconds < MOST_SECONDS]


def _resampled(profile: Profile, segment: Segment, period: float) -> dict[str, np.ndarray | None]:
    own, command = segment.times, segment.commands
    assert command is not None
    times = own[0] + period * np.arange(int(min(segment.seconds, MOST_SECONDS) / period + 1e-3) + 1)
    after = np.clip(np.searchsorted(own, times), 1, len(own) - 1)
    share = ((times - own[after - 1]) / (own[after] - own[after - 1]))[:, None]

    def even(values: Array) -> Array:
        return (1 - share) * values[after - 1] + share * values[after]

    pull = command.effort + command.kp * command.position + command.kd * command.velocity
    if profile.compensates:
        pull = pull + profile.outline.load(command.position)
    limit = np.fmin(command.limit, profile.motors.torque)
    positions = np.where(profile.wheels, np.unwrap(segment.positions, axis=0), segment.positions)
    velocities = segment.velocities
    if velocities is None:
        velocities = np.gradient(positions, own, axis=0)
    inner = (times > own[0] + LONGEST_DELAY) & (times < times[-1])
    columns = {
        "times": times,
        "settled": inner & (command.kp[after - 1] > 0).any(axis=1),
        "positions": even(positions),
        "velocities": even(velocities),
        "efforts": None if segment.efforts is None else even(segment.efforts),
        "command_times": own,
        "commands": np.stack([pull, command.kp, command.kd, limit], axis=1),
        **dict.fromkeys(("gyro", "accelerometer", "orientations", "base_velocities")),
    }
    if np.diff(own).min() > SPARSE and segment.velocities is None:
        curve = CubicSpline(own, positions)
        columns |= {"positions": curve(times), "velocities": curve(times, 1)}
    if segment.gyro is not None and segment.accelerometer is not None:
        mount = Rotation.from_quat(profile.imu_orientation)
        orientations, base_velocities = _base_motion(profile, segment, after[-1] + 1)
        columns["gyro"] = mount.apply(even(segment.gyro))
        columns["accelerometer"] = mount.apply(even(segment.accelerometer))
        columns["orientations"] = orientations[after - (share[:, 0] < 0.5)]
        columns["base_velocities"] = even(base_velocities)
    return columns


def _base_motion(profile: Profile, segment: Segment, samples: int) -> tuple[Array, Array]:
    """The logged estimate, or else the one that our estimator makes now."""
    if segment.odometry is not None:
        return segment.odometry.orientation, segment.odometry.linear_velocity
    estimator = Estimator(profile)
    orientations, velocities = np.tile([0.0, 0, 0, 1], (samples, 1)), np.zeros((samples, 3))
    for row, reading in zip(range(samples), segment.readings(), strict=False):
        if estimate := estimator.update(reading):
            orientations[row], velocities[row] = estimate.orientation, estimate.linear_velocity
    return orientations, velocities


def white_noise(times: Array, values: Array) -> Array:
    """(columns,) σ, from how far each sample is off the cubic through its four neighbours."""
    around = np.array([0, 1, 3, 4])[:, None] + np.arange(len(times) - 4)
    offsets = times[around] - times[2:-2]
    weights = np.array(
        [
            np.prod([offsets[k] / (offsets[k] - offsets[i]) for k in range(4) if k != i], axis=0)
            for i in range(4)
        ]
    )
    misses = values[2:-2] - np.einsum("kn,knc->nc", weights, values[around])
    scaled = misses / np.sqrt(1 + np.sum(weights**2, axis=0))[:, None]
    return 1.4826 * np.median(np.abs(scaled), axis=0)


def _noisier(segment: Segment, random: np.random.Generator) -> Segment:
    changes = {}
    for name in ("positions", "velocities", "gyro", "accelerometer"):
        if (values := getattr(segment, name)) is not None:
            sigma = white_noise(segment.times, values)
            changes[name] = values + sigma * random.standard_normal(values.shape)
    return replace(segment, **changes)
