"""An arm's course: episodes of its policy's own task, judged from ground truth."""

import math
from abc import ABC, abstractmethod
from typing import Any, Generic, Protocol, TypeVar

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.judge import SECONDS, Judge
from sim2real.evaluate.pilot import Pilot, Route, TableTruth
from sim2real.robot.state import Array
from sim2real.sim.tabletop import Layout

EPISODES = {"standard": 5, "short": 1}
"""By course, in a simulator. Elsewhere nothing lays the table again, so there is one."""


class Verdict(Protocol):
    @property
    def done(self) -> bool: ...

    @property
    def success(self) -> bool: ...

    @property
    def failure(self) -> str | None: ...

    @property
    def seconds(self) -> float: ...


J = TypeVar("J", bound=Verdict)


class LayoutPilot(Pilot, ABC, Generic[J]):
    """Each episode has a layout and a judge of its own. Without truth, it lasts `seconds`."""

    settle = 0.5  # The robot comes to rest, and is told its goal.

    def __init__(self, route: Route, seconds: float):
        if route.course not in EPISODES:
            raise Refusal(f"There is no course '{route.course}'. {suggest(route.course, EPISODES)}")
        self.episodes, self._kind = EPISODES[route.course] if route.simulated else 1, route.kind
        self._seconds = seconds
        self._judges: list[J] = []
        self._current: J | None = None
        self._truth: TableTruth | None = None  # the newest
        self._last: TableTruth | None = None
        self._early: list[TableTruth] = []

    @abstractmethod
    def judge_for(self, layout: Layout) -> J: ...

    @abstractmethod
    def show(self, judge: J, elapsed: float, truth: TableTruth) -> None: ...

    @abstractmethod
    def figures(self, judge: J) -> dict[str, Any]:
        """Its own of one episode, for the result."""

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
        return self._current.done if self._current else elapsed >= self._seconds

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
                **self.figures(judge),
                "seconds": round(judge.seconds, 2),
            }
            for judge in self._judges
        ]
        return {"score": score if decided else None, "fell": False, "episodes": episodes}

    def _judge(self, truth: TableTruth) -> None:
        if self._current is None:
            self._current = self.judge_for((self._truth or truth).layout)
            self._judges.append(self._current)
        if (elapsed := self.elapsed(truth.stamp)) >= 0:
            self.show(self._current, elapsed, truth)


class TablePilot(LayoutPilot[Judge]):
    def __init__(self, route: Route, judge: type[Judge] = Judge):
        super().__init__(route, SECONDS[route.kind])
        self._rules = judge

    def judge_for(self, layout: Layout) -> Judge:
        return self._rules(layout)

    def show(self, judge: Judge, elapsed: float, truth: TableTruth) -> None:
        judge.add(elapsed, truth.state, truth.hand)

    def figures(self, judge: Judge) -> dict[str, Any]:
        return {"error": round(judge.error, 4) if math.isfinite(judge.error) else None}
