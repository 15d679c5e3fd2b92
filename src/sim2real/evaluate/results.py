"""What an evaluation found of one policy: its tallies, and a verdict on them."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sim2real.evaluate.tally import PASSING_SCORE, Tally

GOOD_RATE = 0.9
TOLERABLE_STOPS = 0.1  # share of runs that may fall or fault in a marginal policy


@dataclass(frozen=True)
class Verdict:
    grade: Literal["robust", "marginal", "not ready", "nominal only", "not judged"]
    reason: str


@dataclass(frozen=True)
class PolicyResult:
    """The verdict's steps are every task's. Their thresholds here are those of a success rate."""

    name: str
    cells: list[Any]  # a `Tally` for each row of the table
    fewest: ClassVar[int] = 35  # With fewer runs, not even a perfect record is surely a GOOD_RATE.

    @property
    def headline(self) -> Any:
        """The first tally of field robots, or else the first."""
        return next(iter(self.of("field")), self.cells[0])

    def of(self, *robots: str) -> list[Any]:
        return [cell for cell in self.cells if cell.scenario.robots in robots]

    @property
    def verdict(self) -> Verdict:
        if not (judged := self.of("nominal", "field")):
            return Verdict("not judged", "Only robots beyond the field ranges were tried.")
        worst = min(judged, key=lambda cell: cell.score)
        samples = [cell for cell in judged if cell.scenario.is_sample]
        runs, stops = sum(len(c.episodes) for c in samples), sum(c.stops for c in samples)
        reason = self.reason(worst, stops, runs)
        always_stops = any(cell.stops for cell in judged if not cell.scenario.is_sample)
        if always_stops or worst.score < PASSING_SCORE or stops > TOLERABLE_STOPS * runs:
            return Verdict("not ready", reason)
        if not self.of("field"):
            return Verdict("nominal only", f"{reason} Field robots were not tried.")
        # One fall shows that a policy can fall, but a few good runs do not show that it cannot.
        if (fewest := min(len(cell.episodes) for cell in samples)) < self.fewest:
            needed = f"A verdict needs --runs {self.fewest} or more, and this had {fewest}."
            return Verdict("not judged", f"{reason} {needed}")
        found = self.reservation(worst, stops) or Verdict("robust", "")
        return Verdict(found.grade, f"{reason} {found.reason}".strip())

    def reason(self, worst: Any, stops: int, runs: int) -> str:
        falls = "a fall or " if any(cell.falls for cell in self.cells) else ""
        ended = f" {stops or 'None'} of {runs} episodes ended in {falls}a fault." * bool(runs)
        kind = "mean score" if worst.graded else "success rate"
        return f"Its lowest {kind} is {worst.score:.1%} ({worst.scenario}).{ended}"

    def reservation(self, worst: Any, stops: int) -> Verdict | None:
        """What keeps a policy that does its task, in enough runs, from being robust."""
        if stops or worst.score < GOOD_RATE:
            return Verdict("marginal", "")
        judged: list[Tally[Any]] = self.of("nominal", "field")
        if (least := min(cell.interval[0] for cell in judged if cell.interval)) < GOOD_RATE:
            return Verdict("marginal", f"The true rate may be as low as {least:.1%}.")
        return None

    def against(self, first: "PolicyResult") -> str:
        """A sentence that holds its headline against another policy's."""
        gain, interval = self.headline.gain_over(first.headline)
        text = f"{self.name} against {first.name} ({self.headline.scenario}): {gain:+.2f}"
        if interval:
            clear = interval[0] > 0 or interval[1] < 0
            meaning = ("better" if gain > 0 else "worse") if clear else "no clear difference"
            text += f" ({interval[0]:+.2f} to {interval[1]:+.2f}), {meaning}"
        return f"{text}."

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "sha256": self.headline.scenario.policy.sha256,
            "verdict": self.verdict.grade,
            "results": [cell.to_json() for cell in self.cells],
        }
