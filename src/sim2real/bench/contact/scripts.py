"""Scripts that take a network's place, with its observations, its pace and its monitor."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.evaluate.tally import monitored
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array, JointCommand, RobotState
from sim2real.tasks.assembly.attempts import Assembled, Attempts

# The spiral's figures are the best of a grid of 162, tried on the model that training uses.
PRESS, SEATING = 5.0, 8.0  # N while it searches, and once it has sunk in
SEARCH = 0.009  # m/s along the spiral
LEAD, WINDING, WOUND = 1.0, 0.3, 0.005  # gains against friction, and the most of the second in m
SUNK = 0.0005  # m past the chamfer
RAMMING = 6.0  # s
KINDS = ("down", "hammer", "sideways", "thrash")


class Script(Policy):
    def __init__(self, policy: Policy, stiffness: float):
        super().__init__(policy.model, policy.source, policy.contract)
        self._stiffness = stiffness

    def reset(self) -> None:
        self._seconds, self._target = 0.0, np.zeros(6)

    def act(self, state: RobotState, goal: npt.ArrayLike | None = None) -> JointCommand:
        assert state.wrench is not None
        if not self._seconds:
            self._target = state.joint_positions.copy()
        self._seconds += self.period
        self._target = self.aim(state.joint_positions, state.wrench)
        return JointCommand(self._target, *np.zeros((5, 6)))

    def aim(self, axes: Array, wrench: Array) -> Array:
        raise NotImplementedError


class Spiral(Script):
    """Down until it touches, round and outwards until it sinks, and in, yielding to moments."""

    def reset(self) -> None:
        super().reset()
        self._surface: float | None = None
        self._way, self._sunk, self._wound = 0.0, False, np.zeros(2)

    def aim(self, axes: Array, wrench: Array) -> Array:
        part, step, target = self.contract.part, self.contract.action.scale, self._target.copy()
        assert part
        if self._surface is None and wrench[2] > PRESS / 2:
            self._surface = axes[2]
        lowest = (
            -part.error[1] - 0.001 if self._surface is None else self._surface - part.chamfer - SUNK
        )
        self._sunk |= axes[2] < lowest
        wanted = SEATING if self._sunk else PRESS
        target[2] += np.clip((wrench[2] - wanted) / self._stiffness / 2, -step[2], step[2])
        if self._sunk:
            target[:2] += wrench[:2] / self._stiffness / 2
            target[3:5] += np.clip(0.01 * wrench[3:5], -step[3:5], step[3:5])
        elif self._surface is not None:
            pitch = part.clearance + 2 * part.chamfer  # Nothing that wide is passed by.
            self._way += SEARCH * self.period
            angle = math.sqrt(4 * math.pi * self._way / pitch)
            if (radius := pitch * angle / math.tau) > math.sqrt(2) * part.error[0] + pitch:
                self._way = 0.0
            point = radius * np.array([math.cos(angle), math.sin(angle)])
            self._wound = np.clip(self._wound + WINDING * (point - axes[:2]), -WOUND, WOUND)
            target[:2] += np.clip(
                point + LEAD * (point - axes[:2]) + self._wound - target[:2], -step[:2], step[:2]
            )
        assert self.contract.action.reach is not None
        return np.clip(target, axes - self.contract.action.reach, axes + self.contract.action.reach)


class Hostile(Script):
    """It asks for 10 cm beyond anything, whatever its contract's ranges."""

    def __init__(self, policy: Policy, kind: str, random: np.random.Generator):
        super().__init__(policy, 0.0)
        self._kind, self._random = kind, random
        self._beat, self._way = random.choice([0.1, 0.25, 0.5, 1.0]), np.zeros(6)

    def aim(self, axes: Array, wrench: Array) -> Array:
        beats, down = self._seconds / self._beat, np.array([0, 0, -0.1, 0, 0, 0])
        if beats % 1 < self.period / self._beat:
            self._way = self._random.uniform(-1, 1, 6) * (0.1, 0.1, 0.1, 0.3, 0.3, 0.3)
        own: Mapping[str, Array] = {
            "down": down,
            "hammer": down if beats % 2 < 1.2 else -down,
            "sideways": down + self._way * (1, 1, 0, 0, 0, 0),
            "thrash": self._way + down / 2,
        }
        return axes + own[self._kind]


@dataclass(frozen=True)
class SpiralSearches(Attempts):
    def steering(self, number: int) -> Policy:
        assert self.profile.compliance
        return Spiral(self.policy, self.profile.compliance.stiffness[0])


@dataclass(frozen=True)
class Rams(Attempts):
    """The score is for staying within the limit."""

    def steering(self, number: int) -> Policy:
        random = np.random.default_rng([self.stream, number, 2])
        return Hostile(self.policy, KINDS[number % len(KINDS)], random)

    def play(self, number: int) -> Assembled:
        assert self.profile.compliance
        with self.working(number) as loop:
            loop.start()
            end = loop.now + RAMMING
            while loop.now < end:
                loop.step()
            peak = loop.robot.work.peak
        failure = "past the limit" if peak > self.profile.compliance.limit[0] else None
        return Assembled(score=int(not failure), failure=failure, peak=peak, **monitored(loop))
