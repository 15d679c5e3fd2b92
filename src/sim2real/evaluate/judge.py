"""Whether an episode at the table succeeded, from ground truth. docs/benchmark.md has the rules."""

import math

import numpy as np

from sim2real.robot import floats
from sim2real.robot.state import Array
from sim2real.robot.thing import depth
from sim2real.sim.tabletop import Layout, TabletopState

SECONDS = {"reach": 4.0, "pick_place": 10.0}
TOLERANCE = {"reach": 0.02, "pick_place": 0.03}  # m
HOLD = 0.5  # s for which the hand stays at the object, or that lies at its goal
LIFT = 0.02  # m from the table to the object's lowest corner
ON_TABLE = 0.002  # m, likewise
STILL = 0.01  # m/s
FAULT = "fault"
_SLACK = 1e-6  # s


class Judge:
    """Call `add` at each state until `done`. Time counts from when the policy took over."""

    verb = "lift"
    """What the arm is to do with an object that has a goal."""

    def __init__(self, layout: Layout):
        self.layout = layout
        self.seconds = 0.0
        self.done = False
        self.failure: str | None = "unfinished"
        """What has kept it from success so far, in a few words, or None after a success."""
        self.error = math.inf
        """m, from the hand to the object, or across the table from that to its goal."""
        self.nearest = math.inf
        """m, the least distance from the hand to the object."""
        self.touched = self.lifted = False
        self._last_miss: float | None = None

    @property
    def success(self) -> bool:
        return self.failure is None

    def add(self, time: float, state: TabletopState, hand: Array) -> None:
        """`hand` is the (3,) true position of the hand's point."""
        if self.done:
            return
        kind, distance = self.layout.kind, math.dist(hand, state.position)
        self.seconds, self.nearest = time, min(self.nearest, distance)
        goal = self.layout.goal
        miss = self._reach(distance) if goal is None else self._place(state, goal)
        if miss or self._last_miss is None:
            self._last_miss = time
        over = time >= SECONDS[kind] - _SLACK
        held = time - self._last_miss >= HOLD - _SLACK and (over or goal is not None)
        self.failure = None if held else miss or "too late"
        self.done = over or held

    def fault(self) -> None:
        """The safety monitor has stopped the arm, which fails the episode."""
        self.failure, self.done = FAULT, True

    def wrong_way(self) -> str | None:
        """Why the object has not come by the way that the task asks for, if it has not."""
        if self.lifted:
            return None
        return "never lifted" if self.touched else "never touched"

    def _reach(self, distance: float) -> str | None:
        self.error = distance
        if distance <= TOLERANCE["reach"]:
            return None
        return "did not stay" if self.nearest <= TOLERANCE["reach"] else "never arrived"

    def _place(self, thing: TabletopState, goal: Array) -> str | None:
        upward = floats.turned_back(floats.matrix(thing.orientation.tolist()), 0.0, 0.0, 1.0)
        clearance = thing.position[2] - depth(self.layout.shape, np.array(upward))
        self.error = math.dist(thing.position[:2], goal[:2])
        self.touched |= thing.touched
        self.lifted |= bool(clearance >= LIFT)
        if wrong := self.wrong_way():
            return wrong
        if thing.touched:
            return "not let go"
        if not self.error <= TOLERANCE["pick_place"]:
            return "left off the goal"
        return None if abs(clearance) <= ON_TABLE and thing.speed <= STILL else "not at rest"
