"""A velocity for each robot of a batch, and how well it is being tracked."""

from functools import partial
from typing import Any

import numpy as np

from sim2real.envs.curriculum import Staircase
from sim2real.envs.environment import Environment
from sim2real.envs.episodes import Command
from sim2real.envs.terms import squares
from sim2real.robot.state import Array
from sim2real.tasks.velocity.gait import Gait
from sim2real.tasks.velocity.goals import Goals
from sim2real.tasks.velocity.keys import VelocityKeys
from sim2real.tasks.velocity.terrain import TerrainCurriculum

ERROR_FILTER = 0.25  # s; the same mean age as the half second over which the score averages
SLOWEST = 0.3  # m/s; an episode's error is judged against at least this mean goal
GOAL_RATE = 0.004


def course_norm(velocity: Array) -> Array:
    """The length of (robots, 3) vx, vy and yaw rate, with the yaw rate halved as the score does."""
    return np.sqrt(squares(velocity * (1, 1, 0.5)))


class VelocityCommand(Command):
    error: Array
    """(robots, 3) vx, vy and yaw rate, minus the goal."""
    idle: np.ndarray
    """(robots,) whether the goal asks the robot to stand."""

    def __init__(self, env: Environment[Any], keys: VelocityKeys, gait: Gait):
        self.env, self.gait, self._keys, robots = env, gait, keys, env.robots
        self.goals = Goals(keys.goals, env.profile, env.period, robots, env.random, gait.moving)
        self.goals.limit = np.minimum(self.goals.limit, env.config.contract.goal.limit or np.inf)
        self.goals.trained, self.goal = env.config.contract.goal, self.goals.current
        self.goals.terms = [partial(term, env) for _, term in env.config.commands.values()]
        self.terrain = TerrainCurriculum(keys.terrain, robots, env.random)
        self.reach = Staircase(["limit"], keys.curriculum.goals, GOAL_RATE, robots)
        self.reach.testing[:] = 0
        self.mean_error = np.zeros((robots, 3), order="F")
        """The `error`, low-pass filtered."""
        self._sums = np.zeros((3, robots))  # of an episode's errors, goals and steps
        self._logged = np.zeros(4)  # the same of all robots, and their falls

    def staircases(self) -> dict[str, Staircase]:
        return {"terrain": self.terrain.staircase, "goals": self.reach}

    def measure(self) -> None:
        truth, period = self.env.truth, self.env.period
        goal = self.goal * self.gait.moving[self.goals.task, None]
        self.idle = self.gait.idle(goal)
        reached = np.column_stack([truth.linear_velocity[:, :2], truth.angular_velocity[:, 2]])
        self.error = reached - goal
        self.mean_error += period / ERROR_FILTER * (self.error - self.mean_error)
        errors, sizes = course_norm(self.mean_error), course_norm(goal)
        self._sums += errors, sizes, np.ones_like(sizes)
        self._logged[:3] += errors.sum(), sizes.sum(), len(sizes)

    def advance(self) -> None:
        self._logged[3] += np.count_nonzero(self.env.failed)
        self.goals.advance(self.env.physics.power * self.reach.shares[0])

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        errors, goals, steps = self._sums[:, robots]
        return 1 - errors / np.maximum(goals, SLOWEST * steps) >= self._keys.curriculum.coping

    def reset(self, robots: np.ndarray) -> None:
        self.goals.reset(robots)
        self.mean_error[robots] = self._sums[:, robots] = 0

    def observe(self) -> None:
        self.env.observer.task[:] = self.goals.task

    def metrics(self) -> dict[str, float]:
        (error, goal, steps, falls), self._logged = self._logged, np.zeros(4)
        return {
            "tracking": max(0.0, 1 - error / goal) if goal else 0.0,
            "falls_per_minute": 60 * falls / (steps * self.env.period),
        }
