"""What simulated robots sense while they do what a recorded one did.

A policy that does badly visits states that it never does in simulation. Compared with its usual
runs, a recording would then differ for that reason alone.
"""

import contextlib
import copy
from collections.abc import Sequence

import numpy as np

from sim2real.evaluate.gap.excerpts import SETTLING, Excerpt, follows_targets, frames_of
from sim2real.evaluate.gap.measure import Gap
from sim2real.policy.decimation import Cadence
from sim2real.policy.observation import Observer
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import Array, JointCommand, Reading, RobotState
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

ROBOTS = 5
LEAD_IN = 0.8  # s in which a walk takes up an excerpt's first goal
LEAST_SPREAD = 2e-3  # of an input, so that one which never varies does not decide


def repeated(
    excerpts: Sequence[Excerpt], policy: Policy, profile: Profile, robots: int = ROBOTS
) -> list[Array]:
    """(steps, values) frames of the observation: the recorded ones, then each field robot's."""
    recorded = [frames_of(excerpt.steps, policy.contract) for excerpt in excerpts]
    runs = [recorded]
    for number in range(robots):
        drawn = parameters.field(profile, number, parameters.TUNING)
        if follows_targets(profile):
            runs.append([_follow(each, policy, profile, drawn) for each in excerpts])
        else:
            runs.append(_walk(excerpts, copy.copy(policy), profile, drawn))
    return [np.concatenate([frames[SETTLING:] for frames in run]) for run in runs]


def input_gap(recorded: Array, runs: Sequence[Array]) -> Gap | None:
    """In the inputs that the recording holds, each by its spread in simulation."""
    held = np.isfinite(recorded).any(axis=0)
    recorded = recorded[np.isfinite(recorded[:, held]).all(axis=1)]
    if not recorded.size:
        return None
    spread = np.concatenate(runs).std(axis=0).clip(LEAST_SPREAD)
    return Gap.between((recorded / spread)[:, held], [(run / spread)[:, held] for run in runs])


def _follow(
    excerpt: Excerpt, policy: Policy, profile: Profile, drawn: parameters.Parameters
) -> Array:
    """The robot is given the recorded targets."""
    steps, order = excerpt.steps, policy.contract.positions_in(profile.joints)
    assert excerpt.commands is not None
    pose = steps["positions"][0, order.argsort()] - drawn.encoder_offset
    robot = SimulatedRobot(find_engine("mujoco"), profile, drawn, pose=pose)
    with contextlib.closing(robot):
        readings = []
        for command in excerpt.commands:
            readings.append(robot.step())
            robot.write(JointCommand(*command))
    sensed = {
        name: np.array([getattr(readings[row], f"joint_{name}")[order] for row in steps["rows"]])
        for name in ("positions", "velocities")
    }
    jaws = profile.grips[order]  # What they held is not known, so they are taken as recorded.
    sensed = {name: np.where(jaws, steps[name], own) for name, own in sensed.items()}
    return frames_of(steps | sensed, policy.contract)


def _walk(
    excerpts: Sequence[Excerpt], policy: Policy, profile: Profile, drawn: parameters.Parameters
) -> list[Array]:
    """The policy is given the recorded goals."""
    contract, lead_in = policy.contract, round(LEAD_IN / policy.period)
    order, observer = contract.positions_in(profile.joints), Observer(contract)
    newest, back = np.argsort(observer.layout)[: observer.frame_size], order.argsort()
    robot = SimulatedRobot(find_engine("mujoco"), profile, drawn, pose=policy.default_pose[back])
    walks, cadence = [], Cadence(policy.period, profile.state_period)
    with contextlib.closing(robot):
        reading = robot.step()
        for steps in (excerpt.steps for excerpt in excerpts):
            if policy.tasks:
                policy.select(policy.tasks[steps["tasks"][0]])
            frames = []
            for goal in np.pad(steps["goals"], ((lead_in, 0), (0, 0)), mode="edge"):
                command = policy.act(_state(robot, reading, order, contract.height_scan), goal)
                frames.append(policy.observation[newest])
                robot.write(JointCommand(*command.table()[:, back]))
                stepped = reading.stamp
                while not cadence.parts(stepped, reading.stamp):
                    reading = robot.step()
            walks.append(np.array(frames[lead_in:], float))
    return walks


def _state(
    robot: SimulatedRobot, reading: Reading, order: np.ndarray, grid: ScanGrid | None
) -> RobotState:
    """As in training: the sensors with no estimator, and the true velocity for its estimate."""
    imu, profile, truth = reading.imu, robot.profile, robot.truth
    assert imu and imu.orientation is not None
    return RobotState(
        reading.joint_positions[order],
        reading.joint_velocities[order],
        profile.base_orientation(imu.orientation),
        rotations.matrix(profile.imu_orientation) @ imu.angular_velocity,
        truth.linear_velocity @ rotations.matrix(truth.orientation),
        height_scan=np.full(grid.size, -robot.clearance) if grid else None,
    )
