"""What an evaluation found: means with intervals, breaking points and a verdict."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from sim2real.evaluate.course import FIELD_RUNS, PASSING_SCORE, STANDARD, Course
from sim2real.evaluate.runs import Outcome
from sim2real.evaluate.sweeps import Sweep
from sim2real.policy.runner import Policy

GOOD_SCORE = 0.75
GOOD_TRANSFER = 0.9
TOLERABLE_STOPS = 0.1  # share of field runs that may fall or fault in a marginal policy
FEWEST_FOR_INTERVAL = 3

Interval = tuple[float, float]


def mean_interval(values: npt.ArrayLike) -> Interval | None:
    """Student's 95% interval for the mean, or None for too few values."""
    from scipy.special import stdtrit

    sample = np.asarray(values, dtype=float)
    if len(sample) < FEWEST_FOR_INTERVAL:
        return None
    half = stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean() - half), float(sample.mean() + half)


def rate_interval(successes: int, runs: int) -> Interval:
    """Wilson's 95% interval for a success rate, which stays honest near 0 and 1."""
    z = 1.959964
    middle = (successes + z**2 / 2) / (runs + z**2)
    half = z * math.sqrt(successes * (runs - successes) / runs + z**2 / 4) / (runs + z**2)
    return middle - half if successes else 0.0, middle + half if successes < runs else 1.0


def paired_rate_interval(gains: npt.ArrayLike) -> Interval:
    """Bonett and Price's 95% interval for a difference of rates, from gains of 1, 0 or −1."""
    sample = np.asarray(gains)
    count = len(sample) + 2
    won, lost = (float((sample == gain).sum() + 1) / count for gain in (1, -1))
    half = 1.959964 * math.sqrt((won + lost - (won - lost) ** 2) / count)
    return max(won - lost - half, -1.0), min(won - lost + half, 1.0)


@dataclass(frozen=True)
class Cell:
    """One policy on one kind of robot in one engine."""

    engine: str
    robots: str
    outcomes: list[Outcome]  # by seed
    reference: float  # the policy's nominal score in the reference engine

    @property
    def scores(self) -> list[float]:
        return [outcome.score for outcome in self.outcomes]

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))

    @property
    def interval(self) -> Interval | None:
        """The nominal robot is no sample: it repeats itself exactly."""
        found = mean_interval(self.scores) if self.robots != "nominal" else None
        return found and (max(found[0], 0.0), min(found[1], 1.0))

    @property
    def transfer(self) -> float | None:
        return self.score / self.reference if self.reference else None

    @property
    def transfer_interval(self) -> Interval | None:
        found = self.interval if self.reference else None
        return found and (found[0] / self.reference, found[1] / self.reference)

    @property
    def falls(self) -> int:
        return sum(outcome.fell for outcome in self.outcomes)

    @property
    def faults(self) -> int:
        return sum(outcome.fault is not None for outcome in self.outcomes)

    @property
    def stops(self) -> int:
        """Runs that ended in a fall, a fault or both."""
        return sum(outcome.stopped for outcome in self.outcomes)

    @property
    def clamped_share(self) -> float:
        return float(np.mean([outcome.clamped_share for outcome in self.outcomes]))

    @property
    def clamps(self) -> dict[str, int]:
        return dict(sum((Counter(outcome.clamps) for outcome in self.outcomes), Counter()))

    @property
    def power(self) -> float:
        """W of positive mechanical work while upright, so that a fall does not look thrifty."""
        return sum(o.energy for o in self.outcomes) / sum(o.seconds for o in self.outcomes)

    def to_json(self) -> dict[str, Any]:
        return {
            "engine": self.engine,
            "robots": self.robots,
            "score": self.score,
            "interval": self.interval,
            "transfer": self.transfer,
            "transfer_interval": self.transfer_interval,
            "runs": len(self.outcomes),
            "falls": self.falls,
            "faults": self.faults,
            "clamped_share": self.clamped_share,
            "clamps": self.clamps,
            "energy": float(np.mean([outcome.energy for outcome in self.outcomes])),
            "power": self.power,
            "scores": self.scores,
        }


@dataclass(frozen=True)
class Curve:
    """One policy along one sweep."""

    sweep: Sweep
    outcomes: list[Outcome]  # one for each of the sweep's values

    @property
    def held(self) -> int:
        """How many values in a row it walks at."""
        return next((i for i, o in enumerate(self.outcomes) if not o.walks), len(self.outcomes))

    def describe(self) -> str:
        values = [self.sweep.show(value) for value in self.sweep.values]
        if self.held == 0:
            return "fails on the nominal robot"
        if self.held == len(values):
            return f"holds at {values[-1]}, the hardest tried"
        return f"holds at {values[self.held - 1]}, breaks at {values[self.held]}"

    def to_json(self) -> dict[str, Any]:
        values = self.sweep.values
        return {
            "unit": self.sweep.unit,
            "values": values,
            "scores": [outcome.score for outcome in self.outcomes],
            "fell": [outcome.fell for outcome in self.outcomes],
            "breaks_at": values[self.held] if self.held < len(values) else None,
        }


@dataclass(frozen=True)
class Verdict:
    grade: Literal["robust", "marginal", "not ready", "nominal only", "not judged"]
    reason: str


@dataclass(frozen=True)
class PolicyResult:
    name: str
    policy: Policy
    reference: float
    cells: list[Cell]
    curves: list[Curve]
    course: Course = STANDARD

    @property
    def headline(self) -> Cell:
        """The first engine's field robots, or else the first kind that it ran."""
        return next((cell for cell in self.cells if cell.robots == "field"), self.cells[0])

    @property
    def verdict(self) -> Verdict:
        judged = [cell for cell in self.cells if cell.robots != "beyond"]
        if not judged:
            return Verdict("not judged", "Only robots beyond the field ranges were tried.")
        worst = min(judged, key=lambda cell: cell.score)
        field = [cell for cell in self.cells if cell.robots == "field"]
        runs, stops = sum(len(c.outcomes) for c in field), sum(c.stops for c in field)
        reason = f"Its lowest mean score is {worst.score:.2f} ({worst.robots}, {worst.engine})"
        reason += f", {worst.transfer:.0%} of its reference." if worst.transfer else "."
        if field:
            reason += f" {stops or 'None'} of {runs} field runs ended in a fall or a fault."
        if stopped := [c.engine for c in self.cells if c.robots == "nominal" and c.stops]:
            reason += f" The nominal robot falls or faults in {' and '.join(stopped)}."
        if stopped or worst.score < PASSING_SCORE or stops > TOLERABLE_STOPS * runs:
            return Verdict("not ready", reason)
        if not field:
            return Verdict("nominal only", f"{reason} Field robots were not tried.")
        # One fall shows that a policy can fall, but a few good runs do not show that it cannot.
        if (fewest := min(len(cell.outcomes) for cell in field)) < FIELD_RUNS:
            needed = f"A verdict needs --runs {FIELD_RUNS} or more, and this had {fewest}."
            return Verdict("not judged", f"{reason} {needed}")
        if self.course != STANDARD:
            return Verdict("not judged", f"{reason} A verdict needs the standard course.")
        if stops or worst.score < GOOD_SCORE or (worst.transfer or 0) < GOOD_TRANSFER:
            return Verdict("marginal", reason)
        least = min(cell.transfer_interval[0] for cell in field if cell.transfer_interval)
        if least < GOOD_TRANSFER:
            return Verdict("marginal", f"{reason} Its transfer may be as low as {least:.0%}.")
        return Verdict("robust", reason)

    def gain_over(self, other: "PolicyResult") -> tuple[float, Interval | None]:
        """The difference in the headline score, robot by robot, which both met alike."""
        gains = np.subtract(self.headline.scores, other.headline.scores)
        sampled = self.headline.robots != "nominal"
        return float(gains.mean()), mean_interval(gains) if sampled else None

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "sha256": self.policy.sha256,
            "verdict": self.verdict.grade,
            "reference": self.reference,
            "results": [cell.to_json() for cell in self.cells],
            "sweeps": {curve.sweep.name: curve.to_json() for curve in self.curves},
        }
