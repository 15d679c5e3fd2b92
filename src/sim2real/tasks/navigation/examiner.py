"""`check` for a policy that navigates: it crosses generated worlds, on its own walker."""

from typing import Any

from sim2real.evaluate.check.examiner import Examiner
from sim2real.evaluate.tally import Tally

MOST_TOUCHES = 0.05  # of the episodes


class NavigationExaminer(Examiner):
    def is_harmed(self, tally: Tally[Any]) -> bool:
        touches = tally.failures.get("touched", 0)
        return super().is_harmed(tally) or touches > MOST_TOUCHES * len(tally.episodes)

    def describe(self, tally: Tally[Any]) -> tuple[str, str]:
        text, needed = super().describe(tally)
        return text, f"{needed}, and a touch in at most {MOST_TOUCHES:.0%}"
