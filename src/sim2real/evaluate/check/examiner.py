"""What `check` asks of a policy's episodes, and the search for one change that mends them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sim2real.evaluate.check import inspection
from sim2real.evaluate.check.changes import USUAL_PERIODS, Change, usual_changes
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.scenario import Scenario, play_all, usual_engine
from sim2real.evaluate.tally import PASSING_SCORE, Tally
from sim2real.evaluate.task import Task
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin

# 9 of 10 and 30 of 40 each have a 95% interval that starts at the passing score.
MORE_EPISODES, SHARE_OF_MORE = 40, 0.75


@dataclass(frozen=True)
class Remedy:
    change: Change
    tally: Tally[Any]  # of the check's own episodes, with the change made
    aside: str = ""  # what else it gains, to follow its score in a sentence


class Examiner:
    """As it stands it counts successes, on the nominal robot or a twin's, and does not search."""

    episodes, share = 10, 0.9
    """How many are played first, and the share of them that passes at once."""
    least = PASSING_SCORE
    """Below this share, no more are played."""
    often_clamped = 0.25
    """The share of its commands that the monitor may change without a warning."""
    aim = "succeed"
    periods: tuple[float, ...] = USUAL_PERIODS
    """Those at which such policies are usually trained, in s."""
    may_be_relative = False
    """Whether their actions may be relative ones."""

    def __init__(
        self, task: Task, policy: Policy, profile: Profile, twin: Twin | None, workers: Workers
    ):
        usual = task.scenario(policy, profile, self.engine_for(policy, profile))
        self.scenario: Any = replace(usual, robots="nominal", twin=twin)
        self.workers, self.robot = workers, "twin" if twin else "nominal robot"

    @staticmethod
    def doubts(contract: Contract, profile: Profile) -> Iterator[Finding]:
        """About the contract's values. After a failure among them, nothing is played."""
        yield from ()

    @staticmethod
    def is_settled(policy: Policy, compared: Sequence[Finding]) -> bool:
        """Whether the findings of `--against` stand in for a rollout. It may refuse."""
        return False

    def engine_for(self, policy: Policy, profile: Profile) -> str:
        return usual_engine()

    def play(self, scenario: Scenario, numbers: range) -> Tally[Any]:
        return play_all([(scenario, numbers)], self.workers)[0]

    def rollout(self) -> Tally[Any]:
        """A few episodes, or more if those leave it open whether the policy passes."""
        tally = self.play(self.scenario, range(self.episodes))
        if not (self.passes(tally) or self.is_harmed(tally) or tally.score < self.least):
            tally.episodes.extend(
                self.play(self.scenario, range(self.episodes, MORE_EPISODES)).episodes
            )
        return tally

    def is_harmed(self, tally: Tally[Any]) -> bool:
        """Whether it fails whatever its score."""
        return bool(tally.stops)

    def needed(self, tally: Tally[Any]) -> float:
        return self.share if len(tally.episodes) < MORE_EPISODES else SHARE_OF_MORE

    def passes(self, tally: Tally[Any]) -> bool:
        return tally.score >= self.needed(tally) and not self.is_harmed(tally)

    def describe(self, tally: Tally[Any]) -> tuple[str, str]:
        """What the rollout did, and what a pass needs."""
        text = (
            f"succeeds in {sum(tally.scores):.4g} of {len(tally.episodes)} episodes of "
            f"{self.subject} on the {self.robot} in {self.scenario.engine}"
        )
        text += f" ({tally.why()})" if tally.failures else ""
        text += f"; the safety monitor stops it ({tally.faults[0]})" if tally.faults else ""
        return text, f"{self.needed(tally):.0%}, with no fault"

    @property
    def subject(self) -> str:
        return str(self.scenario.policy.contract.task_name)

    def other_tasks(self) -> Iterator[Finding]:
        """An operator can select any. One may do something else, so each need only do no harm."""
        policy, numbers = self.scenario.policy, range(2 if self.scenario.is_sample else 1)
        for task in policy.tasks:
            if task != policy.task:
                tally = self.play(self.scenario.selecting(task), numbers)
                harm = f" ({[*tally.faults, 'it falls'][0]})" if tally.stops else ""
                text = f"'{task}' scores {tally.score:.2f}{harm}"
                yield Finding("task", "fail" if harm else "ok", text)

    def search(self, tally: Tally[Any], in_range: bool) -> tuple[Finding | None, Remedy | None]:
        """Look for a mistake, after this rollout of a contract that is `in_range` or not."""
        return None, None

    def rank(self, contracts: list[Contract]) -> list[float]:
        tallies = (self.play(self.scenario.under(c), range(self.episodes)) for c in contracts)
        return [0.0 if self.is_harmed(tally) else tally.score for tally in tallies]

    def changes(self) -> list[Change]:
        contract, profile = self.scenario.policy.contract, self.scenario.profile
        return usual_changes(contract, profile, self.periods, self.may_be_relative)

    def is_allowed(self, change: Change) -> bool:
        found = inspection.ranges(
            change.apply(self.scenario.policy.contract), self.scenario.profile
        )
        return all(finding.status != "fail" for finding in found)

    def conclude(
        self, remedy: Remedy | None, tried: int, passing: bool = False
    ) -> tuple[Finding, Remedy | None]:
        """The end of a search among so many changes."""
        if remedy:
            text = (
                f"the likely mistake is the {remedy.change.cause}: it scores "
                f"{remedy.tally.score:.2f}{remedy.aside} if you {remedy.change.advice}"
            )
            return Finding("search", "fail", text), remedy
        text = f"none of {tried} usual changes makes it"
        if passing:
            return Finding("search", "ok", f"{text} clearly better"), None
        text += (
            f" {self.aim}. The contract may have several mistakes, or the policy may need more "
            "training: compare the contract with its training's settings"
        )
        return Finding("search", "warn", text), None
