"""Before and after on the same robots, through the estimator and the safety monitor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.adapt.domain.gaps import Gaps
from sim2real.adapt.finetune.choices import RUNS
from sim2real.evaluate.intervals import mean_interval
from sim2real.evaluate.results import TOLERABLE_STOPS
from sim2real.evaluate.scenario import play_on
from sim2real.evaluate.tally import PASSING_SCORE
from sim2real.evaluate.task import task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import Parameters


@dataclass(frozen=True)
class Scores:
    """Of one policy, over some runs of the standard course."""

    scores: tuple[float, ...]
    stops: int  # runs that ended in a fall or a fault
    clamped_share: float
    power: float  # W

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))

    def to_data(self) -> dict[str, Any]:
        return {
            "score": round(self.score, 4),
            "scores": [round(score, 4) for score in self.scores],
            "stops": self.stops,
            "clamped_share": round(self.clamped_share, 4),
            "power": round(self.power, 1),
        }


@dataclass(frozen=True)
class Comparison:
    before: Scores
    after: Scores
    gaps: Gaps | None = None  # after domain adaptation
    doubt: str | None = None  # about the twin that the robots were drawn from

    @property
    def objection(self) -> str | None:
        """Why the result is not recommended, if it is not."""
        if self.after.stops > self.before.stops:
            return "it falls or is stopped more often than its parent"
        if self.after.score <= self.before.score:
            return "it scores no better than its parent"
        if self.after.score < PASSING_SCORE:
            return f"it scores better than its parent, but under the {PASSING_SCORE} of a walk"
        runs = len(self.after.scores)
        if self.after.stops > TOLERABLE_STOPS * runs:
            return f"it still falls or is stopped in {self.after.stops} of {runs} runs"
        if self.gaps and self.gaps.objection:
            return self.gaps.objection
        if self.doubt:
            return f"{self.doubt}, so the comparison says little about your robot"
        if runs < RUNS:
            return f"a verdict needs --runs {RUNS} or more, and this had {runs}"
        # One large gain widens Student's interval, so a gain on every robot counts as well: chance
        # gives that once in 2 ** RUNS times.
        gains = np.subtract(self.after.scores, self.before.scores)
        interval = mean_interval(gains)
        if gains.min() <= 0 and not (interval and interval[0] > 0):
            return f"its gain of {gains.mean():.2f} over {runs} runs may be chance"
        return None

    def to_data(self) -> dict[str, Any]:
        return {
            "before": self.before.to_data(),
            "after": self.after.to_data(),
            "recommended": self.objection is None,
            "objection": self.objection,
        } | (self.gaps.to_data() if self.gaps else {})

    def lines(self) -> list[str]:
        line = "{:8}{:>7}{:>13}{:>17}{:>9}{:>8}".format
        lines = [line("", "Score", "Worst run", "Falls or faults", "Clamped", "Power")]
        for name, own in (("Before", self.before), ("After", self.after)):
            scores = f"{own.score:.2f}", f"{min(own.scores):.2f}"
            costs = f"{own.clamped_share:.1%}", f"{own.power:.0f} W"
            lines.append(line(name, *scores, f"{own.stops} of {len(own.scores)}", *costs))
        lines += ["", *self.gaps.lines()] if self.gaps else []
        return [*lines, "", "These are simulated, on the twin."]


def score(
    policy: Policy,
    profile: Profile,
    robots: Sequence[Parameters],
    workers: Workers,
    tasks: Sequence[int] = (0,),
    first_seed: int = 0,
) -> Scores:
    """One run on each robot. The runs take turns among the `tasks`, by index."""
    scenario = task_of(policy).scenario(policy, profile, "mujoco")
    tally = play_on(scenario, robots, workers, tasks, first_seed)
    return Scores(tuple(tally.scores), tally.stops, tally.clamped_share, tally.power)
