"""What the courses of all flights share."""

from typing import Any

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.pilot import BaseTruth, Pilot, Route
from sim2real.robot import rotations
from sim2real.tasks.flight.flights import mishap

COURSES = ("standard", "short")


class FlightPilot(Pilot):
    gives_poses = in_room = True

    def __init__(self, route: Route):
        if route.course not in COURSES:
            raise Refusal(f"There is no course '{route.course}'. {suggest(route.course, COURSES)}")
        self._route, self._seen = route, False
        self.mishap: str | None = None

    def see_flight(self, elapsed: float, truth: BaseTruth) -> None:
        raise NotImplementedError

    def score(self) -> dict[str, Any]:
        raise NotImplementedError

    def see_base(self, truth: BaseTruth) -> None:
        if (elapsed := self.elapsed(truth.stamp)) >= 0:
            route, velocity = (
                self._route,
                rotations.matrix(truth.orientation) @ truth.linear_velocity,
            )
            pose = truth.position, truth.orientation, velocity
            self.mishap, self._seen = (
                self.mishap or mishap(route.profile, route.world.solids, *pose),
                True,
            )
            self.see_flight(elapsed, truth)

    def result(self, decided: bool) -> dict[str, Any]:
        if not self._seen:
            return {}
        own = self.score() if decided or self.mishap else {}
        return own | {"fell": bool(self.mishap), "mishap": self.mishap}
