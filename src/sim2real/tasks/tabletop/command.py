"""An object to reach, or to bring to a goal, for each arm of a batch."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.envs.environment import Environment
from sim2real.envs.episodes import Command
from sim2real.evaluate.judge import HOLD, LIFT, ON_TABLE, STILL
from sim2real.robot.state import Array
from sim2real.robot.thing import depth
from sim2real.sim import tabletop
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.restraint import restrained
from sim2real.tasks.tabletop.workbench import Workbench

LET_GO = 0.0175  # m from the object's top, beyond which the hand's point counts as having left it
MARGIN = 0.005  # m by which training asks for a higher lift than the judge
LINGER = 0.5  # s that an episode goes on after its success
SLACK = 1e-6  # s, for the rounding of a sum of periods
EPISODES = 200  # that a success rate is taken over


@dataclass(frozen=True, slots=True)
class Scene:
    """What is true at the moment that each robot's newest frame shows."""

    joint_positions: Array  # (robots, joints)
    object_positions: Array  # (robots, 3)
    object_orientations: Array  # (robots, 4)


class TableCommand(Command):
    """Its arrays have a row for each robot, and its distances are true ones, in m."""

    distance: Array
    """From the hand's point to the object."""
    error: Array
    """From the hand to the object, or from that to its goal."""
    height: Array
    """Between the object and the table."""
    achieved: np.ndarray
    """Whether all that success needs holds now."""
    refused: Array
    """Of the hand's move, what the monitor would hold back."""
    over: np.ndarray
    """Whether the episode has had its whole time, or has lingered after its success."""
    judged: np.ndarray
    """Whether it has ended, and was not cut short."""
    seconds: Array
    """That an episode which has ended took to succeed, and infinite for any other."""
    scene: Scene
    sighting: Array
    """(robots, 6): the truth about the object in that scene."""

    def __init__(self, env: Environment[Any], task: Workbench):
        profile, robots, keys = env.profile, env.robots, task.keys
        assert env.physics.object
        self.env, self.task, self.keys, self.places = env, task, keys, task.places
        self.hand, self.object = task.hand, env.physics.object
        self.tolerance = keys.teacher.tolerance.end
        """From the target, within which an episode succeeds."""
        self.counted = np.ones(robots, bool)
        """Whose episodes `metrics` tells of."""
        self.lifted = np.zeros(robots, bool)
        """Whether the object has been clear of the table."""
        self.goal, self._passed = np.zeros((robots, 3)), np.zeros((robots, len(profile.joints)))
        self._time, self.achieved_for, self.frame_age = np.zeros((3, robots))
        self._succeeded_at, self._errors = np.full(robots, np.inf), np.zeros((robots, 5))
        kept = math.ceil(keys.student.frame_age[1] / env.period) + 1
        self._past = np.zeros((robots, kept, len(profile.joints) + 7))
        self._ended: deque[float] = deque(maxlen=EPISODES)  # their `seconds`

    def restrain(self, targets: Array) -> Array:
        env = self.env
        self._passed, self.refused = restrained(env.profile, env.period, self._passed, targets)
        return self._passed

    def measure(self) -> None:
        env, thing, settled = self.env, self.object.positions, np.True_
        gap = thing - self.hand.position(env.truth.joint_positions)
        self.error = self.distance = np.linalg.norm(gap, axis=1)
        self.height = np.zeros(env.robots)
        if self.places:
            self.error = np.linalg.norm((thing - self.goal)[:, :2], axis=1)
            up = Rotation.from_quat(self.object.orientations).as_matrix()[:, 2]
            self.height = thing[:, 2] - depth(self.task.shape, up)
            self.lifted |= self.height > LIFT + MARGIN
            resting = (self.height < ON_TABLE) & (self.object.speeds < STILL)
            left = self.distance > self.task.shape.extents[2] / 2 + LET_GO
            settled = self.was_moved_well() & resting & left
        self.achieved = settled & (self.error < self.tolerance)
        self._time += env.period
        self.achieved_for = (self.achieved_for + env.period) * self.achieved
        done = self.achieved_for > HOLD - SLACK
        self._succeeded_at = np.where(done, np.minimum(self._succeeded_at, self._time), np.inf)
        end = np.minimum(self.keys.episode.seconds, self._succeeded_at + LINGER)
        self.over = self._time > end - SLACK

    def was_moved_well(self) -> np.ndarray:
        """(robots,) whether the object has come by the way that the task asks for."""
        return self.lifted

    def advance(self) -> None:
        self.judged = self.over | self.env.failed
        self.seconds = np.where(self.over & ~self.env.failed, self._succeeded_at, np.inf)
        self._ended.extend(self.seconds[self.judged & self.counted])

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        return np.isfinite(self.seconds[robots])

    def carry_on(self, robots: np.ndarray) -> np.ndarray:
        """Some take the object on from where they have put it."""
        random = self.env.random
        again = (random.random(len(robots)) < self.keys.episode.again) & self.succeeded(robots)
        area = self.task.workplace.area
        again &= area.goal is None
        for robot in robots[again]:
            self.goal[robot] = tabletop.draw_away(self.goal[robot], random, area)
        self._begin(robots[again])
        return again

    def reset(self, robots: np.ndarray) -> None:
        random = self.env.random
        self.frame_age[robots] = random.uniform(*self.keys.student.frame_age, len(robots))
        self._errors[robots] = random.standard_normal((len(robots), 5))
        self._begin(robots)

    def observe(self) -> None:
        env, thing = self.env, self.object
        fresh = env.observer.steps == 0
        self._passed[fresh] = env.sensed.joint_positions[fresh]
        now = np.column_stack([env.truth.joint_positions, thing.positions, thing.orientations])
        self._past[:, 1:] = self._past[:, :-1]
        self._past[:, 0] = now
        self._past[fresh] = now[fresh, None]
        ages = self.frame_age[:, None, None] / env.period - np.arange(self._past.shape[1])
        then = (np.maximum(1 - np.abs(ages), 0) @ self._past)[:, 0]
        turned = then[:, -4:] / np.linalg.norm(then[:, -4:], axis=1, keepdims=True)
        self.scene = Scene(then[:, :-7], then[:, -7:-4], turned)

        task = self.task
        camera = task.lens.pose(self.scene.joint_positions)
        position = sightings.in_frame(camera, self.scene.object_positions)
        in_view = (np.abs(sightings.slopes(position)) < task.view).all(axis=1)
        in_view &= position[:, 2] > sightings.NEAREST
        turn = 0 * position[:, :2]
        if self.places:
            across = self.hand.pose(self.scene.joint_positions)[:, :3, :3] @ task.across
            turn = sightings.turn(across, turned, task.shape)
        self.sighting = np.column_stack([position, turn, in_view])

    def doubtful_sighting(self) -> Array:
        """The sighting with errors like a student's: some for an episode, and some for a step."""
        passing = 0.5 * self.env.random.standard_normal(self._errors.shape)
        sizes = self.keys.teacher.error * np.array([0.6, 0.6, 1, 5, 5])
        return sightings.spoiled(self.sighting, sizes * (self._errors + passing))

    def metrics(self) -> dict[str, float]:
        """Of the latest episodes."""
        times = [seconds for seconds in self._ended if seconds < math.inf]
        metrics = {"success": len(times) / len(self._ended)} if self._ended else {}
        return metrics | ({"seconds_to_succeed": sum(times) / len(times)} if times else {})

    def _begin(self, robots: np.ndarray) -> None:
        self._time[robots] = self.achieved_for[robots] = 0
        self.lifted[robots], self._succeeded_at[robots] = False, np.inf
