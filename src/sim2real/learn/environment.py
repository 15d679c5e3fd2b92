"""The walking task for a batch of robots: episodes, goals, pushes, observations and rewards."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.learn import privileged
from sim2real.learn.fleet import Build, Fleet, Truth
from sim2real.learn.goals import Goals
from sim2real.learn.randomization import narrowed
from sim2real.learn.rewards import Outcome, course_norm
from sim2real.learn.task import Task
from sim2real.policy.observation import Observer
from sim2real.robot.state import Array, RobotState
from sim2real.sim import parameters
from sim2real.sim.sensors import Sensors

ERROR_FILTER = 0.25  # s; the same mean age as the half second over which the score averages
LOWEST = 0.5  # share of the standing height below which an episode ends


@dataclass(frozen=True, slots=True)
class Step:
    reward: Array  # (robots,)
    fell: np.ndarray  # (robots,)
    timed_out: np.ndarray  # (robots,)
    terms: Array  # (terms,) each reward term's mean
    error: float  # the mean length of the filtered velocity error
    goal: float  # the mean length of the goal


class Environment:
    """Plain numpy, so that any learner can drive it. A robot whose episode ends starts anew."""

    actor_input: npt.NDArray[np.float32]
    """(robots, size): the contract's observation."""
    critic_input: npt.NDArray[np.float32]
    """(robots, size): its newest frame, then the task's privileged terms."""
    sensed: RobotState
    """The state, with sensor errors, that the observation was built from."""

    def __init__(self, task: Task, random: np.random.Generator, difficulty: float = 1.0):
        keys, profile, robots = task.keys, task.profile, task.keys.ppo.robots
        self.task, self._random = task, random
        self.difficulty = difficulty
        """The share of the full ranges, pushes and penalties that applies from now on."""
        self._period = task.contract.period
        self._nominal = parameters.nominal(profile)
        start = parameters.draw(profile, task.ranges, random, robots)
        self.fleet = Fleet(profile, task.contract, task.ranges, start)
        self.fleet.set_substeps(keys.physics.substeps)
        self.observer = Observer(task.contract, robots)
        self.goals = Goals(keys.goals, profile, self._period, robots, random)
        self.newest = np.argsort(self.observer.layout)[: self.observer.frame_size]
        """Where the newest frame lies in `actor_input`."""
        self._sensors = Sensors(self.fleet.parameters, random)
        self._privileged = [privileged.find(name) for name in keys.critic]
        self._upright = math.cos(math.radians(profile.keys.hazards.tilt_degrees))
        self._mean_error = np.zeros((robots, 3))
        self._until_push = np.zeros(robots)
        self._until_end = np.zeros(robots)
        self._reset(np.arange(robots))
        # Episodes that all ended together would make each rollout show one moment of them.
        self._until_end *= random.random(robots)
        self._observe(self.fleet.truth())

    def step(self, action: npt.NDArray[np.float32]) -> Step:
        task, observer, goal = self.task, self.observer, self.goals.current
        self._push()
        previous = observer.last_action
        targets = observer.targets(action)
        refused_torque, squared_torque = self.fleet.step(targets)
        truth = self.fleet.truth()

        error = np.column_stack([truth.linear_velocity[:, :2], truth.angular_velocity[:, 2]]) - goal
        self._mean_error += self._period / ERROR_FILTER * (error - self._mean_error)
        lowest = max(LOWEST * task.gait.height, task.profile.keys.fall_height)
        fell = (truth.rotation[:, 2, 2] < self._upright) | (truth.position[:, 2] < lowest)
        outcome = Outcome(
            profile=task.profile,
            gait=task.gait,
            truth=truth,
            time=observer.steps.astype(np.float64) * self._period,
            idle=task.gait.idle(goal),
            error=error,
            mean_error=self._mean_error,
            foot_velocities=(truth.feet - self._feet) / self._period,
            joint_offsets=truth.joint_positions - task.contract.default_pose,
            targets=targets,
            action_change=observer.last_action - previous,
            refused_torque=refused_torque,
            squared_torque=squared_torque,
            fell=fell,
        )
        terms = task.rewards(outcome, self.difficulty)
        # While it stays up a robot never earns less than nothing, so a fall is never a way out.
        total = terms.sum(axis=0)
        reward = self._period * np.where(fell, total, np.maximum(total, 0))
        self._until_end -= self._period
        step = Step(
            reward,
            fell,
            (self._until_end <= 0) & ~fell,
            terms.mean(axis=1),
            float(course_norm(self._mean_error).mean()),
            float(course_norm(goal).mean()),
        )

        self.goals.advance(self.fleet.power)
        if len(ended := np.flatnonzero(fell | step.timed_out)):
            self._reset(ended)
            truth = self.fleet.truth()
        self._observe(truth)
        return step

    def _reset(self, robots: np.ndarray) -> None:
        task, keys, random, count = self.task, self.task.keys, self._random, len(robots)
        drawn = parameters.draw(task.profile, task.ranges, random, count)
        # Some start almost exactly in the default pose, as they do when a policy takes over.
        noise = keys.episode.pose_noise * random.random((count, 1))
        pose = task.contract.default_pose + noise * random.uniform(-1, 1, drawn.strength.shape)
        self.fleet.reset(
            robots,
            narrowed(drawn, self._nominal, self.difficulty),
            Build(
                random.uniform(*keys.randomization.contact_time, count),
                random.random(count) < keys.randomization.armature_in_links,
            ),
            np.clip(pose, task.profile.allowed.lower, task.profile.allowed.upper),
        )
        cap = keys.randomization.torque_cap
        capped = random.random(count) < cap.share
        self.fleet.power[robots] = np.where(capped, random.uniform(*cap.range, count), 1.0)
        self.observer.reset(robots)
        self.goals.reset(robots)
        self._mean_error[robots] = 0
        self._until_push[robots] = random.uniform(0, keys.episode.push_every[1], count)
        self._until_end[robots] = keys.episode.seconds

    def _push(self) -> None:
        self._until_push -= self._period
        due = np.flatnonzero(self._until_push < 0)
        if count := len(due):
            largest = self.difficulty * self.task.ranges.push
            self.fleet.push(due, self._random.uniform(-largest, largest, (count, 2)))
            self._until_push[due] = self._random.uniform(*self.task.keys.episode.push_every, count)

    def _observe(self, truth: Truth) -> None:
        sensors, fleet = self._sensors, self.fleet
        self._feet = truth.feet
        self.sensed = RobotState(
            sensors.joint_positions(truth.joint_positions),
            sensors.joint_velocities(truth.joint_velocities),
            sensors.orientation(truth.orientation),
            sensors.gyro(truth.angular_velocity),
            truth.linear_velocity,
        )
        self.actor_input = self.observer.observe(self.sensed, self.goals.current)
        secrets = privileged.Secrets(truth, fleet.parameters, fleet.power, self._mean_error)
        parts = [term.read(secrets) for term in self._privileged]
        frame = self.actor_input.take(self.newest, axis=1)
        self.critic_input = np.concatenate([frame, *parts], axis=1, dtype=np.float32)
