"""A parent and its child on the same robots, through the estimator and the safety monitor."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sim2real.evaluate.intervals import mean_interval
from sim2real.evaluate.results import TOLERABLE_STOPS
from sim2real.evaluate.tally import PASSING_SCORE, Tally


class Evidence(Protocol):
    """What recorded steps say of both."""

    @property
    def objection(self) -> str | None: ...

    def to_data(self) -> dict[str, Any]: ...

    def lines(self) -> list[str]: ...


@dataclass(frozen=True)
class Comparison:
    before: Tally[Any]
    after: Tally[Any]
    least_runs: int
    must_gain: bool  # or else the gain is on the robot, and simulation only has to show no loss
    caveat: str  # what was simulated
    evidence: Evidence | None = None
    doubt: str | None = None  # about the twin that the robots were drawn from

    @property
    def objection(self) -> str | None:
        """Why the result is not recommended, if it is not."""
        before, after, runs = self.before, self.after, len(self.after.scores)
        if after.stops > before.stops:
            return "it falls or is stopped more often than its parent"
        if self.must_gain and after.score <= before.score:
            return "it scores no better than its parent"
        if after.score < before.score:
            return "it scores less in simulation than its parent"
        if after.score < PASSING_SCORE:
            return f"it scores under the {PASSING_SCORE} that counts as doing its task"
        if after.stops > TOLERABLE_STOPS * runs:
            return f"it still falls or is stopped in {after.stops} of {runs} runs"
        if self.evidence and self.evidence.objection:
            return self.evidence.objection
        if self.doubt:
            return f"{self.doubt}, so the comparison says little about your robot"
        if runs < self.least_runs:
            return f"a verdict needs --runs {self.least_runs} or more, and this had {runs}"
        if not self.must_gain:
            return None
        # One large gain widens Student's interval, so a gain on every robot counts as well: chance
        # gives that once in 2 ** runs times.
        gains = np.subtract(after.scores, before.scores)
        interval = mean_interval(gains)
        if gains.min() <= 0 and not (interval and interval[0] > 0):
            return f"its gain of {gains.mean():.2f} over {runs} runs may be chance"
        return None

    def to_data(self) -> dict[str, Any]:
        verdict = {"recommended": self.objection is None, "objection": self.objection}
        both = {"before": summary(self.before), "after": summary(self.after)}
        return both | verdict | (self.evidence.to_data() if self.evidence else {})

    def lines(self) -> list[str]:
        line = "{:8}{:>7}{:>13}{:>17}{:>9}{:>8}".format
        power = "Power" if self.before.power else ""  # Not every task measures it.
        lines = [line("", "Score", "Worst run", "Falls or faults", "Clamped", power)]
        for name, own in (("Before", self.before), ("After", self.after)):
            scores = f"{own.score:.2f}", f"{min(own.scores):.2f}"
            costs = f"{own.clamped_share:.1%}", power and f"{own.power:.0f} W"
            lines.append(line(name, *scores, f"{own.stops} of {len(own.scores)}", *costs))
        lines += ["", *self.evidence.lines()] if self.evidence else []
        return [*(line.rstrip() for line in lines), "", self.caveat]


def summary(tally: Tally[Any]) -> dict[str, Any]:
    return tally.to_json() | {"stops": tally.stops}
