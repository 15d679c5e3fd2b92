"""`check` for a recovery policy: it gets up from 8 of 8 falls or, after 6 or 7, from 30 of 40."""

import math
from dataclasses import replace
from typing import Any

from sim2real.evaluate.check.examiner import Examiner
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Tally
from sim2real.sim.parameters import EVALUATION


class RecoveryExaminer(Examiner):
    episodes, share, least = 8, 1.0, 0.75
    often_clamped = 1.0  # It pushes against the ground with all the torque that it is allowed.

    def play(self, scenario: Scenario, numbers: range) -> Tally[Any]:
        return super().play(replace(scenario, stream=EVALUATION), numbers)

    def is_harmed(self, tally: Tally[Any]) -> bool:
        """The monitor ends every try that fails, so a fault is only a failure."""
        return False

    def describe(self, tally: Tally[Any]) -> tuple[str, str]:
        count, causes = len(tally.episodes), [one.cause for one in tally.episodes if one.cause]
        text = (
            f"gets the {self.robot} up from {count - len(causes)} of {count} falls in "
            f"{self.scenario.engine}"
        )
        text += "" if self.passes(tally) else f" ({causes[0]})"
        return text, str(math.ceil(self.least * count))
