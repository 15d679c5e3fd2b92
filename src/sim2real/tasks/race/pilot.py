"""One race through the nodes, scored from the true pose."""

from typing import Any

from sim2real.errors import Refusal
from sim2real.evaluate.pilot import BaseTruth, Route
from sim2real.tasks.flight.pilot import FlightPilot
from sim2real.tasks.race.races import Judge


class RacePilot(FlightPilot):
    ends_itself = True

    def __init__(self, route: Route):
        super().__init__(route)
        if not route.world.track:
            raise Refusal("A race's course is its track. Give --world TRACK.yaml, or --world race.")
        self._judge, self._seconds = Judge(route.world.track.gates), 0.0

    def see_flight(self, elapsed: float, truth: BaseTruth) -> None:
        if not self._judge.finished:
            self._judge.see(truth.position)
            self._seconds = elapsed

    def is_over(self, elapsed: float) -> bool:
        return bool(self.mishap)

    def progress(self, elapsed: float) -> tuple[str, str]:
        return "racing", f"{self._judge.passed} gates, {elapsed:.1f} s"

    def score(self) -> dict[str, Any]:
        done = self._judge.finished and not self.mishap
        lap = round(self._seconds, 2) if done else None
        return {"score": float(done), "gates": self._judge.passed, "lap_seconds": lap}
