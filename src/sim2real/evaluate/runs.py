"""One robot's way along a course, as a task for a worker and a result small enough to keep."""

import contextlib
import importlib.util
from dataclasses import dataclass

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.course import PASSING_SCORE, STANDARD, Course
from sim2real.evaluate.walk import run_course
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Reading
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import FLAT, Terrain

FRAME_PERIOD = 0.05  # s between the samples that a result keeps


@dataclass(frozen=True)
class Run:
    policy: Policy
    profile: Profile
    engine: str
    parameters: Parameters
    seed: int = 0  # of the sensors' noise and the pushes
    course: Course = STANDARD
    terrain: Terrain = FLAT


@dataclass(frozen=True)
class Outcome:
    score: float
    fell_at: float | None  # s along the course
    fault: str | None  # why the safety monitor stopped the robot
    clamps: dict[str, int]
    clamped_share: float
    energy: float  # J of positive mechanical work
    times: Array  # (frames,) s, up to the end or the fall
    velocities: Array  # (frames, 3) vx, vy and yaw rate, averaged as for the score
    poses: Array  # (frames, 7 + joints): the base's position and orientation, then the joints
    terrain: Terrain = FLAT

    @property
    def fell(self) -> bool:
        return self.fell_at is not None

    @property
    def stopped(self) -> bool:
        return self.fell or self.fault is not None

    @property
    def walks(self) -> bool:
        return self.score >= PASSING_SCORE and not self.stopped

    @property
    def seconds(self) -> float:
        return float(self.times[-1])


def usual_engine() -> str:
    """MuJoCo, or PyBullet where MuJoCo is not installed."""
    try:
        find_engine("mujoco")
    except Refusal:
        if importlib.util.find_spec("pybullet"):
            return "pybullet"
        raise
    return "mujoco"


def simulate(run: Run) -> Outcome:
    """The same run always has the same outcome, on one machine with the same engines."""
    robot = SimulatedRobot(
        find_engine(run.engine), run.profile, run.parameters, seed=run.seed, terrain=run.terrain
    )
    times: list[float] = []
    poses: list[Array] = []

    def keep(time: float, _: Reading) -> None:
        if time + 1e-6 >= len(times) * FRAME_PERIOD:
            base = robot.truth
            times.append(time)
            poses.append(np.concatenate([base.position, base.orientation, robot.joint_positions]))

    with contextlib.closing(robot):
        result = run_course(ControlLoop(robot, run.policy), run.course, run.seed, keep)
    sampled, _, velocities = result.scorer.trace()
    return Outcome(
        score=result.score,
        fell_at=times[-1] if result.fell else None,
        fault=result.fault,
        clamps=result.clamps,
        clamped_share=result.clamped_share,
        energy=result.energy,
        times=np.array(times),
        velocities=np.stack([np.interp(times, sampled, axis) for axis in velocities.T], axis=1),
        poses=np.array(poses),
        terrain=run.terrain,
    )
