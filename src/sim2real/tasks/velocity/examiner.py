"""`check` for a walking policy: one walk, and a search in ever longer and more exact rounds."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sim2real.evaluate.check.changes import Change, mild_changes, standardized
from sim2real.evaluate.check.examiner import Examiner, Remedy
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.scenario import play_all
from sim2real.evaluate.tally import PASSING_SCORE, Tally
from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile
from sim2real.tasks.velocity.course import STANDARD, Course
from sim2real.tasks.velocity.results import GOOD_SCORE

CLEAR_GAIN = 0.15
_GOALS = ((0.6, 0.2, 0.6), (-0.4, -0.3, -0.6))  # A wrong sign or scale may spoil just one axis.
_GLANCE = Course(_GOALS[:1], lead_in=0.1, goal_seconds=1.3, unscored=0.8)
_LOOK = Course(_GOALS, lead_in=0.2, goal_seconds=1.6, unscored=0.9)
KEPT = (48, 8, 2)  # after each round
TIE = 0.02  # Only a runner-up this close is worth a rollout of its own.
# Of six sound policies, none saves this much power without losing 0.06 of its score, and none
# gains over 0.05.
SAVING, LOSS = 0.13, 0.03
GAIN, COST = 0.08, 0.2
CONFIRMED = 2  # mild changes that win a rough walk, and then get a real one


class Merit(NamedTuple):
    score: float  # 0 after a fall
    power: float  # W of positive mechanical work

    @staticmethod
    def of(tally: Tally[Any]) -> "Merit":
        return Merit(0.0 if tally.stops else tally.score, tally.power)

    def beats(self, other: "Merit") -> bool:
        """As good for clearly less power, or clearly better for little more."""
        gain = self.score - other.score
        thriftier = gain >= -LOSS and self.power < (1 - SAVING) * other.power
        return thriftier or (gain >= GAIN and self.power <= (1 + COST) * other.power)


class VelocityExaminer(Examiner):
    episodes, share, aim = 1, PASSING_SCORE, "walk"

    @staticmethod
    def doubts(contract: Contract, profile: Profile) -> Iterator[Finding]:
        own = profile.keys.limits.goal
        if not np.any(
            STANDARD.within(np.minimum(contract.goal.limit or own, own), contract.goal).goals
        ):
            yield Finding(
                "ranges",
                "fail",
                "the goal's limit is zero or below its range, so it could never walk",
            )

    def describe(self, tally: Tally[Any]) -> tuple[str, str]:
        (walk,) = tally.episodes
        text = f"scores {walk.score:.2f} on the {self.robot} in {self.scenario.engine}"
        text += f", and falls after {walk.seconds:.1f} s" if walk.fell else ""
        text += f"; the safety monitor stops it ({walk.fault})" if walk.fault else ""
        return text, f"{PASSING_SCORE:.2f}, upright"

    def search(self, tally: Tally[Any], in_range: bool) -> tuple[Finding, Remedy | None]:
        """Among the usual changes if one could gain clearly, and always among the mild ones."""
        passing = in_range and self.passes(tally)
        needed = tally.score + CLEAR_GAIN if passing else 0.0
        remedy, tried = None, 0
        if self.scenario.engine == "mujoco" and needed < 1:
            remedies, tried = self.promising()
            good = (r for r in remedies if self.passes(r.tally) and r.tally.score >= needed)
            remedy = max(good, key=lambda r: r.tally.score, default=None)
        elif not passing or tally.score < GOOD_SCORE:
            text = (
                f"short of a sound rollout of {GOOD_SCORE}, a mistake must be looked for, which "
                "needs MuJoCo: pip install '.[mujoco]'"
            )
            return Finding("search", "fail", text), None
        if passing and not remedy:
            remedy, mild = self.mild_remedy(Merit.of(tally))
            tried = max(tried, mild)
        if not (passing or remedy) and in_range and (finding := self.lost_normalizer(tally)):
            return finding, None
        return self.conclude(remedy, tried, passing)

    def lost_normalizer(self, tally: Tally[Any]) -> Finding | None:
        """No change of a contract is the fix, but a rough stand-in for it is evidence."""
        (score,) = self.rank([standardized(self.scenario.policy.contract)])
        if score < max(2 * CLEAR_GAIN, tally.score + CLEAR_GAIN):
            return None
        text = (
            "the likely mistake is a normalizer that was left out of the export: it scores "
            f"{score:.2f} once each input is divided by its usual spread. Export the network "
            "together with its observation normalizer (rsl_rl's empirical_normalization, Brax's "
            "normalize_observations)"
        )
        return Finding("search", "fail", text)

    def promising(self) -> tuple[list[Remedy], int]:
        """The usual changes that do best in rough walks, and how many were tried."""
        changes, contract = self.changes(), self.scenario.policy.contract
        field = [(change, change.apply(contract)) for change in filter(self.is_allowed, changes)]
        cap, brief = np.abs(self.scenario.course.goals).max(axis=0), self._brief
        for course, count in zip(
            (_GLANCE.within(cap, contract.goal), _LOOK.within(cap, contract.goal), brief),
            KEPT,
            strict=True,
        ):
            scores = np.array([each.score for each in self._rough([c for _, c in field], course)])
            least = scores.max(initial=0) - TIE if course is brief else 0
            best = np.argsort(-scores, kind="stable")[:count]
            field = [field[i] for i in best if scores[i] > max(least, 0)]
        tallies = self._walks([c for _, c in field], self.scenario.course)
        return [Remedy(c, t) for (c, _), t in zip(field, tallies, strict=True)], len(changes)

    def mild_remedy(self, merit: Merit) -> tuple[Remedy | None, int]:
        """A wrong action scale that the score hides, and how many changes were tried.

        A policy steers its way round doubled hip scales and scores almost as well, but it flails.
        Halving a right scale always costs score; halving one that is too large only saves power.
        """
        contract = self.scenario.policy.contract
        changes: list[Change] = mild_changes(contract, self.scenario.profile)
        contracts = [change.apply(contract) for change in changes]
        own, *merits = self._rough([contract, *contracts], self._brief)
        better = [i for i, each in enumerate(merits) if each.score and each.beats(own)]
        for i in sorted(better, key=lambda i: -merits[i].score)[:CONFIRMED]:
            (tally,) = self._walks([contracts[i]], self.scenario.course)
            if self.passes(tally) and Merit.of(tally).beats(merit):
                saving = f" on {tally.power:.0f} W, not {merit.power:.0f},"
                return Remedy(changes[i], tally, saving), len(changes)
        return None, len(changes)

    def rank(self, contracts: list[Contract]) -> list[float]:
        return [merit.score for merit in self._rough(contracts, self._brief)]

    @property
    def _brief(self) -> Any:
        return replace(self.scenario.course, lead_in=0.2, goal_seconds=2.0)

    def _walks(self, contracts: list[Contract], course: Course) -> list[Tally[Any]]:
        scenario = replace(self.scenario, course=course)
        return play_all([(scenario.under(each), [0]) for each in contracts], self.workers)

    def _rough(self, contracts: list[Contract], course: Course) -> list[Merit]:
        scenario = self.scenario
        if scenario.engine != "mujoco":
            return [Merit.of(tally) for tally in self._walks(contracts, course)]
        from sim2real.tasks.velocity.rough_walk import rough_walks

        model, robot = scenario.policy.model, scenario.robot(0)
        walk = functools.partial(rough_walks, model, scenario.profile, robot, course)
        count = min(len(contracts), 4 * self.workers.jobs)
        shares = list(self.workers.map(walk, [contracts[i::count] for i in range(count)]))
        return [Merit(*shares[i % count][i // count]) for i in range(len(contracts))]
