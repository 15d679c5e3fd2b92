"""How episodes ended, one by one and in sum."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from sim2real.evaluate.intervals import (
    Interval,
    estimate,
    mean_interval,
    paired_rate_interval,
    rate_interval,
)
from sim2real.runtime.loop import ControlLoop

PASSING_SCORE = 0.6  # the least that counts as doing a task


@dataclass(frozen=True, kw_only=True)
class Episode:
    """Small enough to keep, and to send from a worker."""

    score: float  # 1 for a success and 0 for a failure, or between them if its tally is graded
    failure: str | None = None  # why it is no success, in a few words
    seconds: float = 0.0
    fell: bool = False
    energy: float = 0.0  # J of positive mechanical work, where the task measures it
    fault: str | None = None  # why the safety monitor stopped the robot
    clamps: dict[str, int] = field(default_factory=dict)
    clamped_share: float = 0.0  # of the states answered while armed

    @property
    def stopped(self) -> bool:
        return self.fell or self.fault is not None

    @property
    def passes(self) -> bool:
        return self.score >= PASSING_SCORE and not self.stopped


def monitored(loop: ControlLoop) -> dict[str, Any]:
    """The fields of an `Episode` that the safety monitor has counted so far."""
    limiter, fault = loop.monitor.limiter, loop.monitor.fault
    return {
        "fault": None if fault is None else str(fault),
        "clamps": dict(limiter.clamps),
        "clamped_share": limiter.clamped_states / max(limiter.states, 1),
    }


E = TypeVar("E", bound=Episode)


@dataclass(frozen=True)
class Tally(Generic[E]):
    """A scenario's episodes, by number."""

    scenario: Any  # the `Scenario` that played them, of the task's own class
    episodes: list[E]
    graded: ClassVar[bool] = False
    """Whether a score may lie between 0 and 1, so that their mean is no success rate."""

    @property
    def scores(self) -> list[float]:
        return [episode.score for episode in self.episodes]

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))

    @property
    def interval(self) -> Interval | None:
        if not self.graded:
            return rate_interval(round(sum(self.scores)), len(self.episodes))
        found = self._mean_interval(self.scores)
        return found and (max(found[0], 0.0), min(found[1], 1.0))

    def gain_over(self, other: "Tally[E]") -> tuple[float, Interval | None]:
        """The difference in score, episode by episode, which both met alike."""
        gains = np.subtract(self.scores, other.scores)
        interval = self._mean_interval(gains) if self.graded else paired_rate_interval(gains)
        return float(gains.mean()), interval

    def _mean_interval(self, values: Any) -> Interval | None:
        return mean_interval(values) if self.scenario.is_sample else None

    @property
    def failures(self) -> dict[str, int]:
        """How many episodes failed in each way, the most common first."""
        return dict(Counter(e.failure for e in self.episodes if e.failure).most_common())

    def why(self) -> str:
        """The failures, such as "3 never lifted, 1 not let go"."""
        return ", ".join(f"{count} {failure}" for failure, count in self.failures.items())

    @property
    def falls(self) -> int:
        return sum(episode.fell for episode in self.episodes)

    @property
    def faults(self) -> list[str]:
        return [episode.fault for episode in self.episodes if episode.fault]

    @property
    def stops(self) -> int:
        """Episodes that ended in a fall, a fault or both."""
        return sum(episode.stopped for episode in self.episodes)

    @property
    def clamped_share(self) -> float:
        return float(np.mean([episode.clamped_share for episode in self.episodes]))

    @property
    def clamps(self) -> dict[str, int]:
        return dict(sum((Counter(episode.clamps) for episode in self.episodes), Counter()))

    @property
    def power(self) -> float:
        """W of positive mechanical work while upright, so that a fall does not look thrifty."""
        seconds = sum(episode.seconds for episode in self.episodes)
        return sum(episode.energy for episode in self.episodes) / max(seconds, 1e-9)

    def columns(self) -> dict[str, str]:
        """Its row of `eval`'s table, by heading."""
        return {
            "Score" if self.graded else "Success": estimate(self.score, self.interval),
            "Runs": f"{sum(self.scores):.4g}/{len(self.episodes)}",
            **self.own_columns(),
            "Clamped": f"{self.clamped_share:.1%}",
            "Failed": self.why() or "-",
        }

    def own_columns(self) -> dict[str, str]:
        return {}

    def to_json(self) -> dict[str, Any]:
        return {
            **self.scenario.conditions,
            "score": self.score,
            "interval": self.interval,
            "runs": len(self.episodes),
            "falls": self.falls,
            "faults": len(self.faults),
            **({} if self.graded else {"failures": self.failures}),
            "clamped_share": self.clamped_share,
            "clamps": self.clamps,
            "scores": self.scores,
        }
