"""Where a multirotor is to fly. Places are in the room."""

import numpy as np
import numpy.typing as npt

from sim2real.policy.contract import Goal
from sim2real.policy.goal import PositionGoal
from sim2real.policy.motion import Motion
from sim2real.robot.flight.track import Ahead, ahead_of, passes
from sim2real.robot.state import Array

MOST_GATES = 64  # and poles
DESCENT = 0.12  # m below the robot, at most, to which it is led at once


class FlightGoals(PositionGoal):
    """A place to hover at, or a race's next gate. Neither outlasts the run that it was given in."""

    in_room = True

    def __init__(self, keys: Goal, fence: Array, inner: Array):
        """Both are (2, 3) corners. No goal lies outside the second."""
        self._fence, self._inner = fence, inner
        self.gates, self.poles = np.zeros((0, 4)), np.zeros((0, 2))
        self.passed, self._before = 0, np.zeros(3)
        super().__init__(keys)
        self.reset()

    def use(self, trained: Goal, cap: Array | None = None, motion: Motion | None = None) -> None:
        self.races = trained.kind == "race"

    def reset(self) -> None:
        self.goal, self.flying = np.zeros(3), False

    def begin(self, place: Array) -> None:
        """A policy takes over there."""
        self.goal, self._before = place.clip(*self._inner), place
        self.flying, self.passed, self.problem = True, 0, ""

    def request(self, goal: npt.ArrayLike, now: float = 0.0) -> None:
        """One on the floor, as RViz gives it, keeps the height."""
        wanted, self.problem = np.array(goal, dtype=np.float64), ""
        if self.races or not self.flying:
            self.problem = "A goal was refused: only a policy that hovers takes one, as it runs."
        elif wanted.shape != (3,) or not np.isfinite(wanted).all():
            self.problem = f"The goal is not three finite numbers, so it stays {self._place()}."
        else:
            wanted[2] = wanted[2] or self.goal[2]
            self.goal = wanted.clip(*self._inner)
            if (self.goal != wanted).any():
                self.problem = f"The goal is not well inside the fence, so it is {self._place()}."
        self.capped += bool(self.problem)

    def step(self, now: float, seconds: float, halt: bool = False) -> Array:
        """Shown a low goal whole, a policy would dive at it, and be braked before the floor."""
        lowest = -np.inf if self.races else self._before[2] - DESCENT
        return np.append(self.goal[:2], max(self.goal[2], lowest))

    def take_gates(self, gates: Array) -> None:
        """(n, 4). During a race they may move, but none may come or go."""
        if self.flying and self.races and len(gates) != len(self.gates):
            self.problem = "Gates were refused, since their number changed during a race."
        elif self._fits(gates) and (gates[:, :3] == gates[:, :3].clip(*self._fence)).all():
            self.gates = gates.copy()
        else:
            self.problem = f"Gates were refused. Give up to {MOST_GATES}, inside the fence, in m."

    def take_poles(self, poles: Array) -> None:
        if self._fits(poles):
            self.poles = poles.copy()
        else:
            self.problem = f"Poles were refused. Give up to {MOST_GATES}, at finite places."

    @property
    def finished(self) -> bool:
        return self.races and self.passed >= len(self.gates)

    def ahead(self, place: Array) -> Ahead | None:
        """What a policy that races is to see from there. Call it at each of its steps."""
        before, self._before = self._before, place
        if not self.races:
            return None
        self.passed += bool(passes(self.gates[self.passed], before, place))
        shown = np.array(min(self.passed, len(self.gates) - 1))
        self.goal = self.gates[shown, :3]
        return ahead_of(self.gates, self.poles, shown, place, self._fence)

    def _fits(self, rows: Array) -> bool:
        return len(rows) <= MOST_GATES and bool(np.isfinite(rows).all())
