"""What an evaluation found of a walking policy: its transfer, and where it breaks."""

from dataclasses import dataclass
from typing import Any

from sim2real.evaluate.results import PolicyResult, Verdict
from sim2real.tasks.velocity.course import FIELD_RUNS
from sim2real.tasks.velocity.troubles.ladder import Curve
from sim2real.tasks.velocity.walk import Walks

GOOD_SCORE = 0.75
GOOD_TRANSFER = 0.9


@dataclass(frozen=True)
class WalkingResult(PolicyResult):
    curves: list[Curve]
    is_standard: bool = True  # its course
    fewest = FIELD_RUNS

    def reason(self, worst: Walks, stops: int, runs: int) -> str:
        reason = f"Its lowest mean score is {worst.score:.2f} ({worst.scenario})"
        reason += f", {worst.transfer:.0%} of its reference." if worst.transfer else "."
        if runs:
            reason += f" {stops or 'None'} of {runs} field runs ended in a fall or a fault."
        if stopped := [cell.scenario.engine for cell in self.of("nominal") if cell.stops]:
            reason += f" The nominal robot falls or faults in {' and '.join(stopped)}."
        return reason

    def reservation(self, worst: Walks, stops: int) -> Verdict | None:
        if not self.is_standard:
            return Verdict("not judged", "A verdict needs the standard course.")
        if stops or worst.score < GOOD_SCORE or (worst.transfer or 0) < GOOD_TRANSFER:
            return Verdict("marginal", "")
        if (least := min(cell.transfer_interval[0] for cell in self.of("field"))) < GOOD_TRANSFER:
            return Verdict("marginal", f"Its transfer may be as low as {least:.0%}.")
        return None

    def to_json(self) -> dict[str, Any]:
        sweeps = {curve.trouble.name: curve.to_json() for curve in self.curves}
        return super().to_json() | {"reference": self.headline.reference, "sweeps": sweeps}
