"""One attempt in `run --course`, at the goal that the policy has."""

from collections.abc import Mapping
from typing import Any

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.pilot import Pilot, Route
from sim2real.policy.stored_contract import load_contract
from sim2real.sim.contact.fixture import Work
from sim2real.tasks.assembly.attempts import is_done

COURSES = ("standard", "short")


class AssemblyPilot(Pilot):
    ends_itself = True

    def __init__(self, route: Route):
        if route.course not in COURSES:
            raise Refusal(f"There is no course '{route.course}'. {suggest(route.course, COURSES)}")
        part, keys = load_contract(route.policy).part, route.profile.compliance
        assert part
        assert keys
        self._part, self._limit = part, keys.limit[0]
        self._work: Work | None = None
        self._done, self._verdict = False, ""

    def see_work(self, stamp: int, work: Work) -> None:
        self._work = work
        self._done |= 0 <= self.elapsed(stamp) <= self._part.seconds and is_done(self._part, work)

    def see_values(self, name: str, values: Mapping[str, str]) -> None:
        self._verdict = values.get("attempt", self._verdict) if name == "policy" else self._verdict

    def is_over(self, elapsed: float) -> bool:
        return self._verdict in ("succeeded", "failed")

    def result(self, decided: bool) -> dict[str, Any]:
        told: dict[str, Any] = {"attempt": self._verdict or None}
        if not self._work:
            return told
        good = self._done and self._verdict == "succeeded" and self._work.peak <= self._limit
        told |= {"fell": False, "peak_force": round(self._work.peak, 1)}
        return told | ({"score": float(good)} if decided else {})
