"""An arm's course: episodes of its policy's own task, judged from ground truth."""

import math
from typing import Any

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.judge import SECONDS, Judge
from sim2real.evaluate.pilot import Pilot, Route, TableTruth
from sim2real.robot.state import Array

EPISODES = {"standard": 5, "short": 1}
"""By course, in a simulator. Elsewhere nothing lays the table again, so there is one."""


class TablePilot(Pilot):
    settle = 0.5  # The arm comes to rest, and is told its goal.

    def __init__(self, route: Route, judge: type[Judge] = Judge):
        if route.course not in EPISODES:
            raise Refusal(f"There is no course '{route.course}'. {suggest(route.course, EPISODES)}")
        self.episodes, self._kind = EPISODES[route.course] if route.simulated else 1, route.kind
        self._rules = judge
        self._judges: list[Judge] = []
        self._current: Judge | None = None
        self._truth: TableTruth | None = None  # the newest
        self._last: TableTruth | None = None
        self._early: list[TableTruth] = []

    def begin(self, stamp: int) -> None:
        self.begun = stamp
        for truth in self._early:
            self._judge(truth)

    def goal(self, elapsed: float) -> Array | None:
        """Where the object is to go is the user's wish. Where it is, the policy is never told."""
        return self._truth.layout.goal if self._truth else None

    def see_table(self, truth: TableTruth) -> None:
        if truth.layout.kind != self._kind:
            raise Refusal(
                f"The policy's task is {self._kind}, but the table is laid for "
                f"{truth.layout.kind}. Start the emulator for that task, or choose another policy."
            )
        self._truth = truth
        if self.begun is None:
            self._early = [*self._early[-100:], truth]
        else:
            self._judge(truth)

    def is_over(self, elapsed: float) -> bool:
        return self._current.done if self._current else elapsed >= SECONDS[self._kind]

    def expect(self) -> None:
        self.begun, self._current, self._early, self._last = None, None, [], self._truth

    def is_laid_out(self) -> bool:
        last, truth = self._last, self._truth
        return bool(last and truth and (last.layout.position != truth.layout.position).any())

    def progress(self, elapsed: float) -> tuple[str, str]:
        return f"episode {max(1, len(self._judges))} of {self.episodes}", f"{elapsed:.0f} s"

    def result(self, decided: bool) -> dict[str, Any]:
        """An episode that a fault cut short, or kept from starting, is a failure."""
        if not self._truth:
            return {}
        score = sum(judge.success for judge in self._judges) / self.episodes
        episodes = [
            {
                "success": judge.success,
                "failure": judge.failure if judge.done else "cut short",
                "error": round(judge.error, 4) if math.isfinite(judge.error) else None,
                "seconds": round(judge.seconds, 2),
            }
            for judge in self._judges
        ]
        return {"score": score if decided else None, "fell": False, "episodes": episodes}

    def _judge(self, truth: TableTruth) -> None:
        if self._current is None:
            self._current = self._rules((self._truth or truth).layout)
            self._judges.append(self._current)
        if (elapsed := self.elapsed(truth.stamp)) >= 0:
            self._current.add(elapsed, truth.state, truth.hand)
