"""What each multirotor of a batch is to do: hold a place, or race."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.envs.episodes import Command
from sim2real.robot.flight.motion import length
from sim2real.robot.flight.track import Track, ahead_of, clearance, from_gate, passes
from sim2real.robot.state import Array
from sim2real.safety.flight import FORGET, RESCUES
from sim2real.sim.worlds.tracks import STANDARD, generate, misplaced, reveal
from sim2real.tasks.flight.learning.airframes import Airframes

KEPT, FRESH = 2000, 40  # episodes that the metrics are of; and those for each new track
SLACK = 0.2  # m by which a beginner may miss, or it would learn to wait before the gate
BEYOND = 0.2  # m behind a gate, where its way leads
FROM_THE_START = 0.4  # of the races. The others begin behind a gate.
AGAIN = 0.5  # of the crashes, after which the same track is tried again
BRAKINGS = 0.7  # of the braking after which the monitor would land it, which counts as a crash


class Flying(Command):
    def __init__(self, env: Airframes[Any]):
        self.env, self.goal = env, np.zeros((env.robots, 3))
        self.slack, self.gaps = 0.0, np.ones(env.robots)
        """m from its tips to the nearest gate or pole."""

    @property
    def crashed(self) -> np.ndarray:
        env = self.env
        outside = (env.positions != env.positions.clip(*env.envelope.fence)).any(axis=1)
        return np.asarray(
            env.struck | outside | (self.gaps + self.slack < 0) | (env.turns[:, 2, 2] < 0)
        )

    def advance(self) -> None:
        """Its goal moves only as it is measured."""

    def observe(self) -> None:
        """The state has it all."""


class Hovering(Flying):
    def __init__(self, env: Airframes[Any]):
        super().__init__(env)
        self.errors, self._held = np.zeros(env.robots), [0.0]

    def start(self, robots: np.ndarray) -> None:
        env, random, size = self.env, self.env.random, (len(robots), 3)
        low, high = env.envelope.inner
        places = self.goal[robots] = random.uniform(low, high, size)
        speeds, tilts = random.normal(0, 0.2, size), random.uniform(-1, 1, size) * (0.2, 0.2, np.pi)
        env.place(robots, places, speeds, tilts)

    def move(self, robots: np.ndarray, farthest: float) -> None:
        random, count = self.env.random, len(robots)
        steps = farthest * random.uniform(-1, 1, (count, 3)) * random.random((count, 1))
        self.goal[robots] = (self.goal[robots] + steps).clip(*self.env.envelope.inner)

    def measure(self) -> None:
        self.errors = length(self.goal - self.env.positions)[:, 0]
        self._held.append(float(np.median(self.errors)))

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        return np.asarray(~self.crashed[robots])

    def reset(self, robots: np.ndarray) -> None:
        self.errors[robots] = 0

    def metrics(self) -> dict[str, float]:
        held, self._held = self._held, self._held[-1:]
        return {"error_mm": 1000 * float(np.mean(held))}


class Racing(Flying):
    def __init__(self, env: Airframes[Any], generated: float):
        super().__init__(env)
        self._generated, robots = generated, env.robots
        self._plans = [generate(env.random) for _ in range(min(robots, 256))]
        self.true, self.told, self._planned = (
            Track(*(np.zeros((robots, *a.shape)) for a in STANDARD)) for _ in range(3)
        )
        self.passed, self.through = np.zeros(robots, np.intp), np.zeros(robots, bool)
        self.left, self.progress, self._seconds, self._rescued = np.zeros((4, robots))
        self._again = np.zeros(robots, bool)
        self._ends, self._started = np.zeros(3), 0  # whole races, those finished, and their time

    @property
    def gate(self) -> Array:
        """(robots, 4), the next true one."""
        return self.true.gates[np.arange(len(self.passed)), self.passed % len(STANDARD.gates)]

    @property
    def crashed(self) -> np.ndarray:
        return super().crashed | (self._rescued * self.env.difficulty > BRAKINGS * RESCUES)

    @property
    def finished(self) -> np.ndarray:
        return np.asarray(self.passed == len(STANDARD.gates))

    def start(self, robots: np.ndarray) -> None:
        env, random, count = self.env, self.env.random, len(robots)
        again = self._again[robots]
        self._draw_tracks(robots[~again])
        for told, planned in zip(self.told, self._planned, strict=True):
            told[robots] = planned[robots]
        true = Track(*(part[robots] for part in self.true))
        passed = random.integers(1, 4, count) * (random.random(count) > FROM_THE_START)
        passed[again] = (self.passed[robots] - random.integers(2, size=count))[again].clip(0, 3)
        gates, flying = true.gates[np.arange(count), passed - 1], passed[:, None] > 0
        through = np.column_stack([np.cos(gates[:, 3]), np.sin(gates[:, 3]), np.zeros(count)])
        behind = gates[:, :3] + 0.05 * through + random.uniform(-0.05, 0.05, (count, 3))
        floor = np.column_stack([true.start[:, :2], np.full(count, env.resting)])
        floor[:, :2] += random.uniform(-0.1, 0.1, (count, 2))
        floor[:, 2] += random.uniform(0.1, 1, count) * (random.random(count) < 0.15)
        speeds = through * random.uniform(0.3, 2, (count, 1)) + random.normal(0, 0.3, (count, 3))
        tilts = random.uniform(-1, 1, (count, 3)) * np.where(flying, (0.4, 0.4, np.pi), (0, 0, 0.3))
        tilts[:, 2] += true.start[:, 2]
        env.place(robots, np.where(flying, behind, floor), speeds * flying, tilts)
        self.passed[robots], self._seconds[robots] = passed, np.where(passed | again, np.nan, 0)

    def measure(self) -> None:
        env, before = self.env, self.left
        self.slack = SLACK * (1 - env.difficulty) ** 3
        self.through = passes(self.gate, env.before, env.positions, 2 * self.slack)
        self.off = length(from_gate(self.gate, env.positions)[:, 1:])[:, 0]
        self.passed += self.through
        self._seconds += env.period
        self._rescued = (self._rescued + (env.braked - FORGET) * env.period).clip(0)
        self.left = self._way()
        self.progress = np.where(
            self.through, length(env.positions - env.before)[:, 0], before - self.left
        )
        self.gaps = clearance(*self.true[:2], env.positions) - env.profile.build.size

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        done, seconds = (self.finished & ~self.crashed)[robots], self._seconds[robots]
        whole = np.isfinite(seconds)
        self._again[robots] = self.crashed[robots] & (self.env.random.random(len(robots)) < AGAIN)
        self._ends += whole.sum(), (done & whole).sum(), seconds[done & whole].sum()
        return np.asarray(done)

    def reset(self, robots: np.ndarray) -> None:
        self.left[robots], self._rescued[robots] = self._way()[robots], 0

    def observe(self) -> None:
        env, fence = self.env, self.env.envelope.fence
        reveal(self.told, self.true, env.positions)
        env.sensed = replace(
            env.sensed, track=ahead_of(*self.told[:2], self.passed, env.positions, fence)
        )

    def metrics(self) -> dict[str, float]:
        """Of the last races from the start."""
        races, finished, seconds = self._ends
        self._ends *= min(1, KEPT / max(races, 1))
        return {"finished": finished / max(races, 1), "lap_seconds": seconds / max(finished, 1)}

    def _draw_tracks(self, robots: np.ndarray) -> None:
        random, count = self.env.random, len(robots)
        if not count:
            return
        for number in range(self._started // FRESH, (self._started + count) // FRESH):
            self._plans[number % len(self._plans)] = generate(random)
        self._started += count
        numbers = random.integers(len(self._plans), size=count)
        plans = [self._plans[n] if random.random() < self._generated else STANDARD for n in numbers]
        plan = Track(*map(np.array, zip(*plans, strict=True)))
        tracks = *plan, *misplaced(plan, random)
        for kept, new in zip((*self._planned, *self.true), tracks, strict=True):
            kept[robots] = new

    def _way(self) -> Array:
        """m to the next gate, and more from beside or behind it."""
        own = from_gate(self.gate, self.env.positions) - (BEYOND, 0, 0)
        distance, off = length(own)[:, 0], np.arctan2(length(own[:, 1:])[:, 0], -own[:, 0])
        return np.asarray(distance + off * 0.5)
