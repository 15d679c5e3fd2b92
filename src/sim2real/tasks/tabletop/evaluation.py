"""`eval` for an arm: episodes at the table, in each look."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sim2real.evaluate.evaluation import Evaluation, chosen
from sim2real.evaluate.report.markup import Clip
from sim2real.evaluate.results import PolicyResult, Verdict
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tabletop import ENGINES
from sim2real.policy.runner import Policy
from sim2real.sim.looks import LOOKS


class TabletopResult(PolicyResult):
    def reservation(self, worst: Any, stops: int) -> Verdict | None:
        looks = {cell.scenario.look for cell in self.of("nominal", "field")}
        if worst.scenario.policy.contract.all_cameras and "unseen" not in looks:
            return Verdict("marginal", "The unseen look was not tried.")
        return super().reservation(worst, stops)


class TabletopEvaluation(Evaluation):
    able_engines = ENGINES

    @property
    def looks(self) -> list[str]:
        return chosen(self.plan.flags.get("look", ["unseen"]), LOOKS[::-1])

    def episodes(self, policy: Policy) -> Iterator[tuple[Scenario, Sequence[int]]]:
        for engine, look, robots in itertools.product(self.engines, self.looks, self.plan.kinds):
            yield replace(self.scenario(policy, engine, robots), look=look), range(self.runs)

    def result(self, name: str, tallies: list[Any]) -> PolicyResult:
        return TabletopResult(name, tallies)

    def take(self, name: str, scenario: Scenario, number: int) -> Any:
        from sim2real.tasks.tabletop.clip import TableTake

        return TableTake(name, scenario, number)

    def film(self, result: PolicyResult) -> list[Any]:
        """Its success with the median error, and its failure with the largest, if it has them."""
        tally = result.headline
        ranked = sorted(tally.episodes, key=lambda episode: episode.error)
        good, bad = [e for e in ranked if not e.failure], [e for e in ranked if e.failure]
        shown = good[len(good) // 2 :][:1] + bad[-1:]
        return [self.take(result.name, tally.scenario, each.number) for each in shown]

    def sections(self, results: list[Any], clips: Sequence[Clip]) -> list[str]:
        from sim2real.tasks.tabletop.page import sections

        return sections(results, clips)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"look": self.looks}
