"""The estimator against ground truth, on field robots whose IMUs are biased as well as noisy."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sim2real.estimation.estimator import Estimator
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Reading
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import parameters
from sim2real.sim.engine import BaseState, find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.velocity.course import STANDARD, Course
from sim2real.tasks.velocity.walk import run_course

ROUTE = Course(STANDARD.goals + ((0.7, 0, 0),) * 8, lead_in=0.0)
"""60 s. It ends with a long straight, since errors cancel on a course that doubles back."""

BIASES = {"gyro_bias": (-0.02, 0.02), "accelerometer_bias": (-0.2, 0.2)}
"""For a profile whose field robots have none."""

STRIDE = 0.5  # s between the points of the path, so that the body's sway is not distance walked


def _raw_feet(reading: Reading) -> Reading:
    """Whole counts, with an offset and a scale for each foot. The last sensor is dead."""
    forces = np.asarray(reading.foot_forces)
    offsets, scales = np.linspace(13, 33, len(forces)), np.linspace(1.5, 0, len(forces))
    return replace(reading, foot_forces=np.round(offsets + scales * forces))


def _dropouts(reading: Reading) -> Reading:
    """No IMU for 40 ms of each second, and no joint velocities for another 40 ms."""
    milliseconds = reading.stamp // 1_000_000 % 1000
    if 500 <= milliseconds < 540:
        return replace(reading, joint_velocities=reading.joint_velocities * np.nan)
    return replace(reading, imu=None) if milliseconds >= 960 else reading


SENSORS: dict[str, Callable[[Reading], Reading]] = {
    "all": lambda reading: reading,
    "raw_foot_sensors": _raw_feet,
    "no_foot_sensors": lambda reading: replace(reading, foot_forces=None),
    "no_foot_sensors_or_torques": lambda r: replace(r, foot_forces=None, joint_efforts=None),
    "no_orientation": lambda r: replace(r, imu=r.imu and replace(r.imu, orientation=None)),
    "dropouts": _dropouts,
}


@dataclass(frozen=True)
class Walk:
    """All that the sensors said from power-on, and the truth at each of those moments."""

    readings: Sequence[Reading]
    truths: Sequence[BaseState]
    start: int  # the index at which the policy took over
    completed: bool  # False after a fall or a fault


@dataclass(frozen=True)
class Accuracy:
    """Of one walk. A NEES is divided by its three axes, so 1 is honest and less is cautious."""

    velocity_rmse: float  # m/s, of the length of the error in the base frame
    drift: float  # the last position's error, as a share of the distance
    distance: float  # m
    tilt_rmse: float  # rad
    velocity_nees: float
    position_nees: float
    attitude_nees: float
    microseconds: float  # of CPU for an update


def record(
    profile: Profile,
    policy: Policy,
    engine: str,
    seed: int,
    *,
    stream: int = parameters.EVALUATION,
    route: Course = ROUTE,
) -> Walk:
    """Walk the field robot of this number along a route, with pushes, after it lay for 2 s."""
    field = profile.keys.field
    ranges = field.model_copy(update={k: getattr(field, k) or v for k, v in BIASES.items()})
    own = parameters.draw(profile, ranges, np.random.default_rng([stream, seed]))
    robot = SimulatedRobot(find_engine(engine), profile, own, seed=seed)
    readings: list[Reading] = []
    truths: list[BaseState] = []
    walked: list[float] = []

    def keep(reading: Reading) -> Reading:
        readings.append(reading)
        truths.append(robot.truth)
        return reading

    try:
        loop = ControlLoop(robot, policy)
        loop.spoil = keep
        while loop.now < 2.0:
            loop.step()
        result = run_course(loop, route, seed, lambda now, _: walked.append(now))
    finally:
        robot.close()
    return Walk(readings, truths, len(readings) - len(walked), not (result.fell or result.fault))


def judge(profile: Profile, walk: Walk, sensors: str = "all") -> Accuracy:
    """Replay a walk through a new estimator that has only these sensors."""
    readings, estimator = list(map(SENSORS[sensors], walk.readings)), Estimator(profile)
    began = time.process_time()
    replayed = [estimator.update(reading) for reading in readings]
    microseconds = (time.process_time() - began) / len(readings) * 1e6
    pairs = zip(replayed[walk.start :], walk.truths[walk.start :], strict=True)
    estimates, truths = zip(*((mine, true) for mine, true in pairs if mine), strict=True)

    velocity, position, attitude = np.zeros((3, len(truths), 3))
    for i, (mine, true) in enumerate(zip(estimates, truths, strict=True)):
        turn = rotations.matrix(true.orientation)
        velocity[i] = mine.linear_velocity - true.linear_velocity @ turn
        position[i] = mine.position - true.position
        error = rotations.multiply(mine.orientation, true.orientation * (-1, -1, -1, 1))
        attitude[i] = np.copysign(2, error[3]) * error[:3]
    position += walk.truths[0].position  # where odometry has its origin
    every = round(STRIDE * NANOSECONDS / (walk.readings[1].stamp - walk.readings[0].stamp))
    path = np.array([true.position[:2] for true in (*truths[::every], truths[-1])])
    distance = float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
    poses = np.array([estimate.pose_covariance for estimate in estimates])
    twists = np.array([estimate.twist_covariance for estimate in estimates])
    return Accuracy(
        velocity_rmse=_rms(velocity),
        drift=float(np.linalg.norm(position[-1])) / max(distance, 1e-3),
        distance=distance,
        tilt_rmse=_rms(attitude[:, :2]),
        velocity_nees=_nees(velocity, twists[:, :3, :3]),
        position_nees=_nees(position, poses[:, :3, :3]),
        attitude_nees=_nees(attitude, poses[:, 3:, 3:]),
        microseconds=microseconds,
    )


def summarize(runs: Sequence[Accuracy]) -> dict[str, float]:
    """The mean of each figure, and the worst run's velocity error and drift."""
    means = {name: float(np.mean([vars(run)[name] for run in runs])) for name in vars(runs[0])}
    return means | {
        "worst_velocity_rmse": max(run.velocity_rmse for run in runs),
        "worst_drift": max(run.drift for run in runs),
    }


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.square(errors).sum(axis=1).mean()))


def _nees(errors: Array, covariances: Array) -> float:
    return float((errors * np.linalg.solve(covariances, errors[..., None])[..., 0]).mean())
