"""What an evaluation found of one arm policy: its tallies, and a verdict on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.evaluate.course import PASSING_SCORE
from sim2real.evaluate.results import TOLERABLE_STOPS, Interval, Verdict, paired_rate_interval
from sim2real.evaluate.tabletop import Tally

GOOD_RATE = 0.9
FEWEST_EPISODES = 35  # With fewer, not even a perfect record's interval lies above GOOD_RATE.


@dataclass(frozen=True)
class ArmResult:
    name: str
    cells: list[Tally]

    @property
    def headline(self) -> Tally:
        """The first engine's and look's field robots, or else the first kind that it ran."""
        return next((c for c in self.cells if c.setting.robots == "field"), self.cells[0])

    @property
    def verdict(self) -> Verdict:
        judged = [cell for cell in self.cells if cell.setting.robots != "beyond"]
        if not judged:
            return Verdict("not judged", "Only robots beyond the field ranges were tried.")
        worst = min(judged, key=lambda cell: cell.score)
        runs, faults = sum(len(c.episodes) for c in judged), sum(len(c.faults) for c in judged)
        reason = (
            f"Its lowest success rate is {worst.score:.1%} ({conditions(worst)}). "
            f"{faults or 'None'} of {runs} episodes ended in a fault."
        )
        if worst.score < PASSING_SCORE or faults > TOLERABLE_STOPS * runs:
            return Verdict("not ready", reason)
        if all(cell.setting.robots == "nominal" for cell in judged):
            return Verdict("nominal only", f"{reason} Field robots were not tried.")
        if (fewest := min(len(cell.episodes) for cell in judged)) < FEWEST_EPISODES:
            needed = f"A verdict needs --runs {FEWEST_EPISODES} or more, and this had {fewest}."
            return Verdict("not judged", f"{reason} {needed}")
        if worst.setting.policy.contract.camera and all(c.setting.look != "unseen" for c in judged):
            return Verdict("marginal", f"{reason} The unseen look was not tried.")
        if faults or worst.score < GOOD_RATE:
            return Verdict("marginal", reason)
        if (least := min(cell.interval[0] for cell in judged)) < GOOD_RATE:
            return Verdict("marginal", f"{reason} The true rate may be as low as {least:.1%}.")
        return Verdict("robust", reason)

    def gain_over(self, other: "ArmResult") -> tuple[float, Interval | None]:
        """The difference in the headline rate, episode by episode, which both met alike."""
        gains = np.subtract(self.headline.scores, other.headline.scores)
        return float(gains.mean()), paired_rate_interval(gains)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "sha256": self.headline.setting.policy.sha256,
            "verdict": self.verdict.grade,
            "results": [cell.to_json() for cell in self.cells],
        }


def conditions(tally: Tally) -> str:
    return f"{tally.setting.robots}, {tally.setting.engine}, {tally.setting.look} look"
