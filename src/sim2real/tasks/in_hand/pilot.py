"""A hand's course: one turn of each of some cubes, judged from ground truth."""

import math
from typing import Any

from sim2real.evaluate.pilot import Route, TableTruth
from sim2real.sim.cubes import palm_of
from sim2real.sim.tabletop import Layout
from sim2real.tasks.in_hand.judge import SECONDS, TurnJudge
from sim2real.tasks.tabletop.pilot import LayoutPilot


class TurnPilot(LayoutPilot[TurnJudge]):
    def __init__(self, route: Route):
        super().__init__(route, SECONDS)
        self._palm = palm_of(route.profile)

    def judge_for(self, layout: Layout) -> TurnJudge:
        return TurnJudge(self._palm)

    def show(self, judge: TurnJudge, elapsed: float, truth: TableTruth) -> None:
        judge.add(elapsed, truth.state)

    def figures(self, judge: TurnJudge) -> dict[str, Any]:
        return {"turns": round(judge.angle / math.tau, 2)}

    def result(self, decided: bool) -> dict[str, Any]:
        result = super().result(decided)
        return result and result | {"fell": any(judge.dropped for judge in self._judges)}
