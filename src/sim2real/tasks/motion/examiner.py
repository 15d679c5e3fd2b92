"""`check` for a policy that follows a motion: the whole of it, once."""

from typing import Any

from sim2real.evaluate.check.examiner import Examiner
from sim2real.evaluate.tally import PASSING_SCORE, Tally


class MotionExaminer(Examiner):
    episodes, share, aim = 1, PASSING_SCORE, "follow its motion"

    def describe(self, tally: Tally[Any]) -> tuple[str, str]:
        (own,) = tally.episodes
        text = (
            f"follows its motion within {own.error:.3f} rad, and scores {own.score:.2f} on the "
            f"{self.robot} in {self.scenario.engine}"
        )
        text += f"; it falls after {own.seconds:.1f} s" if own.fell else ""
        text += f"; the safety monitor stops it ({own.fault})" if own.fault else ""
        return text, f"{self.share:.2f}, upright"
