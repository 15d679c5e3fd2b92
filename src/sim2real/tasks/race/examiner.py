"""`check` for a policy that races."""

from typing import Any

from sim2real.evaluate.check.examiner import Examiner
from sim2real.evaluate.tally import Tally


class RaceExaminer(Examiner):
    def is_harmed(self, tally: Tally[Any]) -> bool:
        """A gate that it touches counts against its score. The fence and the monitor allow none."""
        return bool(tally.faults or tally.failures.get("left the fence"))
