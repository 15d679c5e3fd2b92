"""One goal straight ahead, given through the nodes and scored from the base's true pose."""

from typing import Any

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.pilot import BaseTruth, Pilot, Route
from sim2real.robot import rotations
from sim2real.robot.footprint import corners
from sim2real.robot.state import Array
from sim2real.runtime.navigation.journey import Result
from sim2real.sim.worlds.solids import Solids
from sim2real.tasks.navigation.harm import TOUCH, gap_to
from sim2real.tasks.navigation.trips import AHEAD, SECONDS, WITHIN
from sim2real.tasks.velocity.course import has_fallen

COURSES = {"standard": AHEAD, "short": 3.0}  # m
NOTICE = 0.5  # s in which the navigator hears that the policy runs
EVERY = 0.04  # s between looks at the truth


class GoalPilot(Pilot):
    """The truth has no joints, so a touch is one of the robot in its standing pose."""

    gives_poses = True

    def __init__(self, route: Route):
        if route.course not in COURSES:
            raise Refusal(f"There is no course '{route.course}'. {suggest(route.course, COURSES)}")
        self._route, self._ahead = route, COURSES[route.course]
        self._boxes = corners(route.profile, route.profile.keys.poses.stand)
        self._solids = Solids(route.world.shapes)
        self._sent, self._looked, self._state = False, -EVERY, ""
        self._goal: complex | None = None  # the true one
        self._seconds: float | None = None  # until it was first within reach
        self._fell = self._touched = False

    def goal(self, elapsed: float) -> Array | None:
        """Once, since it counts from where the robot is."""
        if self._sent or elapsed < NOTICE:
            return None
        self._sent = True
        return np.array([self._ahead, 0, 0])

    def see_node(self, name: str, message: str) -> None:
        if name == "navigator":
            self._state = message

    def see_base(self, truth: BaseTruth) -> None:
        if (elapsed := self.elapsed(truth.stamp) - NOTICE) < max(self._looked + EVERY, 0):
            return
        self._looked, route, place = elapsed, self._route, complex(*truth.position[:2])
        if self._goal is None:
            heading = rotations.heading(rotations.matrix(truth.orientation))
            self._goal = place + self._ahead * np.exp(1j * heading)
        if self._seconds is None and abs(self._goal - place) < WITHIN:
            self._seconds = round(elapsed, 1)
        height = route.terrain.clearance(*truth.position)
        self._fell |= has_fallen(height, truth.orientation, route.profile.keys.fall_height)
        self._touched |= gap_to(self._solids, self._boxes, *truth[1:3]) < TOUCH

    def is_over(self, elapsed: float) -> bool:
        ended = self._state in (Result.REACHED, Result.STUCK, Result.CANCELLED)
        return (self._sent and ended) or self._touched or elapsed > SECONDS

    def progress(self, elapsed: float) -> tuple[str, str]:
        return f"to a goal {self._ahead:g} m ahead", f"{elapsed:.0f} s"

    def result(self, decided: bool) -> dict[str, Any]:
        if self._goal is None:
            return {"navigation": self._state}
        arrived = self._seconds is not None and not (self._fell or self._touched)
        score = float(arrived) if decided or self._fell else None
        own = {"navigation": self._state, "touched": self._touched, "seconds": self._seconds}
        return {"score": score, "fell": self._fell} | own
