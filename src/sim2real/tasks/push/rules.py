"""When a push has succeeded."""

from sim2real.evaluate.judge import Judge
from sim2real.evaluate.tabletop import Setting


class PushJudge(Judge):
    verb = "push"

    def wrong_way(self) -> str | None:
        if self.lifted:
            return "lifted"
        return None if self.touched else "never touched"


class PushSetting(Setting):
    judge = PushJudge
