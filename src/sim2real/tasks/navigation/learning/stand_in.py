"""Episodes of a box that slides as a walking robot follows its goal, behind the real brake."""

from typing import Any

import numpy as np

from sim2real.envs.curriculum import Staircase
from sim2real.envs.episodes import Command, Episodes
from sim2real.robot.footprint import footprint
from sim2real.robot.state import Array, RobotState
from sim2real.runtime.navigation.journey import NEAR, STILL
from sim2real.runtime.navigation.window import apart, goals_within
from sim2real.safety.braking import Brake
from sim2real.tasks.navigation.learning.atlas import STARTS, Atlas, at
from sim2real.tasks.navigation.learning.sight import Sight

SHARES = np.array([0, 0.06, 0.2, 0.4, 0.7, 1])  # fewer than the robot's brake tries, for speed
TRIED = 24  # of the goals that a robot tries where the brake would stop it outright, likewise
NEW_WORLD = 24_000  # steps of all robots together
PATIENCE = 10.0  # s, after which it is stuck. A journey has more, for the planner's help.
ROUNDED = 0.1  # m, the radius of the box's corners


class StandIn(Episodes["Journeys"]):
    config: Any  # a NavigationRecipe

    def provenance(self) -> dict[str, Any]:
        return {"engine": "stand_in"}

    def place(self, robots: np.ndarray) -> None:
        """As other robots, in other worlds."""
        keys, random, count = self.config.keys.stand_in, self.random, len(robots)
        self.worlds[robots] = worlds = self.atlas.draw(count)
        self.places[robots] = self.atlas.starts[worlds, random.integers(STARTS, size=count)]
        self.yaws[robots] = random.uniform(-np.pi, np.pi, count) * random.random(count) ** 2
        self.velocities[robots] = self._ramped[robots] = 0
        ranges = keys.gain, keys.lag, (-keys.bias, keys.bias), keys.delay, keys.wobble, keys.noise
        self.traits[:, robots] = [random.uniform(low, high, (count, 3)) for low, high in ranges]

    def _build(self, warp: str | None) -> dict[str, Staircase]:
        robots, self._brake = self.robots, Brake(self.profile)
        choices = goals_within(np.array(self.profile.keys.limits.goal))
        self._choices = choices[choices.any(axis=1)]
        self.atlas = Atlas(self.config.survey, self._brake.half_width, self.random)
        self.worlds, self.places = np.zeros(robots, np.intp), np.zeros(robots, complex)
        self.yaws, self.holding = np.zeros(robots), np.zeros(robots, bool)
        self.velocities, self._ramped = np.zeros((2, robots, 3))
        self.traits = np.zeros((6, robots, 3))
        """Gain, lag, bias, delay, wobble and noise."""
        low, high = (end[:2] for end in footprint(self.profile))
        out = self.config.keys.stand_in.stride - ROUNDED
        along, across = np.linspace(low[0] - out, high[0] + out, 4), (low[1] - out, high[1] + out)
        self._discs, self._nose = np.add.outer(along, 1j * np.array(across)).reshape(-1, 1), high[0]
        return {}

    def _equip(self) -> None:
        keys, rays = self.config.keys, self.config.keys.policy.depth_rays
        self.sight = Sight(keys.camera, rays, float(self._nose), self.robots, self.random)
        turns = (np.arange(rays.count) + 0.5) / rays.count - 0.5
        self._directions = np.exp(2j * np.pi * turns).astype(np.complex64)

    def gaps(self) -> Array:
        """(robots,) m from each box to the nearest obstacle."""
        discs = self.places + np.exp(1j * self.yaws) * self._discs
        return np.asarray(at(self.atlas.room, self.worlds, discs).min(axis=0) - ROUNDED)

    def _move(self, targets: Array) -> None:
        gain, lag, bias, delay, wobble, _ = self.traits
        near = (self.sight.thin * self._directions)[:, None]
        allowed, self.holding = self._brake.slowed(targets, near, SHARES)
        if len(stopped := np.flatnonzero(self.holding & ~allowed.any(axis=1))):
            allowed[stopped] = self._next_best(targets[stopped], near[stopped])
        reach = self.period * np.array(self.profile.keys.limits.goal_acceleration)
        before, late = self._ramped, np.minimum(delay / self.period, 1)
        self._ramped = allowed.clip(before - reach, before + reach)
        goal = late * before + (1 - late) * self._ramped
        errors = (bias + wobble * self.random.normal(size=bias.shape)) * goal.any(axis=1)[:, None]
        self.velocities += (gain * goal + errors - self.velocities) / (1 + lag / self.period)
        step = self.period * self.velocities
        self.places += (step[:, :2] @ (1, 1j)) * np.exp(1j * (self.yaws + step[:, 2] / 2))
        self.yaws += step[:, 2]
        if self.steps % max(NEW_WORLD // self.robots, 1) == 0:
            self.atlas.add()

    def _next_best(self, wanted: Array, near: np.ndarray) -> Array:
        """As the navigator has it: the nearest goal that the brake allows, if there is one."""
        goals = self.random.choice(self._choices, (len(wanted), TRIED))
        barred = self._brake.slowed(goals.reshape(-1, 3), near.repeat(TRIED, 0), SHARES[[0, 2, 5]])[
            1
        ]
        costs = np.where(barred.reshape(-1, TRIED), np.inf, apart(goals, wanted[:, None]))
        best = np.arange(len(wanted)), costs.argmin(axis=1)
        return np.asarray(goals[best] * np.isfinite(costs[best])[:, None])

    def _restart(self, robots: np.ndarray) -> None:
        self.sight.reset(robots, self.atlas.points[self.worlds[robots]])

    def _sense(self) -> RobotState:
        rays = self.sight.look(self.places, self.yaws)
        poses = np.column_stack([self.places.real, self.places.imag, self.yaws])
        noise = self.traits[-1] * self.random.normal(size=poses.shape)
        return RobotState(poses, self.velocities + noise, depth_rays=rays)


class Journeys(Command):
    """Each robot is to reach its world's goal."""

    def __init__(self, env: StandIn):
        self.env = env
        self.way, self.progress, self.gaps = np.zeros((3, env.robots))
        """m that are left, m gained in the last step, and m to the nearest obstacle."""
        self._anchors, self._waited = np.zeros(env.robots, complex), np.zeros(env.robots)
        self._ends = np.zeros(3)  # all, arrivals and touches

    def measure(self) -> None:
        env, before = self.env, self.way
        self.way, self.gaps = at(env.atlas.way, env.worlds, env.places), env.gaps()
        self.progress = before - self.way
        moved = np.abs(env.places - self._anchors) > STILL
        self._anchors[moved], self._waited = env.places[moved], (self._waited + env.period) * ~moved
        self.touched, self.stuck = self.gaps < 0, self._waited > PATIENCE
        self.arrived = (np.abs(env.atlas.goals[env.worlds] - env.places) < NEAR) & ~self.touched

    def advance(self) -> None:
        """A goal stays where it is."""

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        self._ends += len(robots), self.arrived[robots].sum(), self.touched[robots].sum()
        return np.asarray(self.arrived[robots])

    def reset(self, robots: np.ndarray) -> None:
        env = self.env
        self.way[robots] = at(env.atlas.way, env.worlds[robots], env.places[robots])
        self.gaps[robots], self._waited[robots] = ROUNDED, 0
        self._anchors[robots] = env.places[robots]

    def observe(self) -> None:
        env = self.env
        own = (env.atlas.goals[env.worlds] - env.places) * np.exp(-1j * env.yaws)
        self.goal = np.column_stack([own.real, own.imag, np.zeros(env.robots)])

    def metrics(self) -> dict[str, float]:
        """Of the last few thousand episodes."""
        ended, arrived, touched = self._ends
        self._ends *= min(1, 2000 / max(ended, 1))
        return {"arrivals": arrived / max(ended, 1), "touches": touched / max(ended, 1)}
