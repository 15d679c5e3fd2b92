"""Flying to some places and holding each, through the nodes' own stack."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.evaluate.evaluation import Evaluation
from sim2real.evaluate.pilot import BaseTruth, Route
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.envelope import Envelope
from sim2real.tasks.flight.flights import Flights, mishap_in
from sim2real.tasks.flight.pilot import FlightPilot

SECONDS, HELD, WITHIN = 5.0, 2.0, 0.05  # s for each place; for the last so many, within so many m
PLACES = np.array([(0, 0, 0.8), (0.7, 0.4, 1.2), (-0.3, -0.4, 0.6)])  # m from the fence's middle


class Course:
    def __init__(self, profile: Profile, count: int = len(PLACES)):
        inner = Envelope(profile).inner
        self._places = (inner.mean(axis=0) * (1, 1, 0) + PLACES[:count]).clip(*inner)
        self.seconds, self.error = SECONDS * count, 0.0
        """`error` is the largest so far, of the times at which it was to hold."""

    def goal(self, elapsed: float) -> Array:
        return np.asarray(self._places[min(int(elapsed / SECONDS), len(self._places) - 1)])

    def see(self, elapsed: float, place: Array) -> None:
        if elapsed < self.seconds and elapsed % SECONDS > SECONDS - HELD:
            self.error = max(self.error, math.dist(place, self.goal(elapsed)))


@dataclass(frozen=True, kw_only=True)
class Hold(Episode):
    error: float  # m


class Errors(Tally[Hold]):
    def own_columns(self) -> dict[str, str]:
        return {"Largest error": f"{100 * max(each.error for each in self.episodes):.1f} cm"}

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"errors": [each.error for each in self.episodes]}


@dataclass(frozen=True)
class Holds(Flights):
    tally = Errors

    def play(self, number: int) -> Hold:
        with self.flying(number, self.world) as loop:
            course, failure = Course(self.profile), None if loop.start() else "fault"
            begin = loop.now
            while not failure and (elapsed := loop.now - begin) < course.seconds:
                loop.step(course.goal(elapsed))
                course.see(elapsed, loop.robot.truth.position)
                failure = mishap_in(loop)
        own = {
            "seconds": loop.now - begin,
            "fell": failure not in (None, "fault"),
            **monitored(loop),
        }
        failure = failure or ("strayed" if course.error > WITHIN else None)
        return Hold(score=int(not failure), failure=failure, error=course.error, **own)


class HoverEvaluation(Evaluation):
    usual_runs, able_engines = 36, ("pybullet", "mujoco")


class HoverPilot(FlightPilot):
    def __init__(self, route: Route):
        super().__init__(route)
        self._course = Course(route.profile, 1 if route.course == "short" else len(PLACES))

    def goal(self, elapsed: float) -> Array | None:
        return self._course.goal(elapsed) if 0 <= elapsed < self._course.seconds else None

    def see_flight(self, elapsed: float, truth: BaseTruth) -> None:
        self._course.see(elapsed, truth.position)

    def is_over(self, elapsed: float) -> bool:
        return elapsed >= self._course.seconds

    def score(self) -> dict[str, Any]:
        held = self._course.error <= WITHIN and not self.mishap
        return {"score": float(held), "error": round(self._course.error, 4)}
