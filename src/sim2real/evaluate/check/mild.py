"""Finding a wrong action scale that the score hides.

A policy steers its way round doubled hip scales and scores almost as well, but it flails. Halving
a scale that is right always costs score; halving one that is too large only saves power.
"""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

from sim2real.evaluate.check.changes import Change, mild_changes
from sim2real.evaluate.runs import Outcome, Run, simulate
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy

# Of six sound policies, none saves this much power without losing 0.06 of its score, and none
# gains over 0.05.
SAVING, LOSS = 0.13, 0.03
GAIN, COST = 0.08, 0.2
CONFIRMED = 2  # rough winners that get a real rollout


class Walk(NamedTuple):
    score: float  # 0 after a fall
    power: float  # W of positive mechanical work

    @staticmethod
    def of(outcome: Outcome) -> "Walk":
        power = outcome.energy / max(outcome.seconds, 1e-9)
        return Walk(0.0 if outcome.stopped else outcome.score, power)

    def beats(self, other: "Walk") -> bool:
        """As good for clearly less power, or clearly better for little more."""
        gain = self.score - other.score
        thriftier = gain >= -LOSS and self.power < (1 - SAVING) * other.power
        return thriftier or (gain >= GAIN and self.power <= (1 + COST) * other.power)


@dataclass(frozen=True)
class Remedy:
    change: Change
    outcome: Outcome  # of the check's own rollout, with the change made


def mild_remedy(run: Run, outcome: Outcome, workers: Workers) -> tuple[Remedy | None, int]:
    """A change that beats the run's `outcome`, and how many were tried."""
    contract = run.policy.contract
    changes = mild_changes(contract, run.profile)
    brief = replace(run, course=replace(run.course, lead_in=0.2, goal_seconds=2.0))
    contracts = [contract, *(change.apply(contract) for change in changes)]
    own, *walks = workers.map(functools.partial(_rough, brief), contracts)
    better = [i for i, walk in enumerate(walks) if walk.score and walk.beats(own)]
    for i in sorted(better, key=lambda i: -walks[i].score)[:CONFIRMED]:
        changed = simulate(with_contract(run, contracts[i + 1]))
        if changed.walks and Walk.of(changed).beats(Walk.of(outcome)):
            return Remedy(changes[i], changed), len(changes)
    return None, len(changes)


def with_contract(run: Run, contract: Contract) -> Run:
    return replace(run, policy=Policy(run.policy.model, run.policy.source, contract))


def _rough(run: Run, contract: Contract) -> Walk:
    if run.engine != "mujoco":
        return Walk.of(simulate(with_contract(run, contract)))
    from sim2real.evaluate.check.trial import trial_walks

    (walk,) = trial_walks(run.policy.model, run.profile, run.parameters, run.course, [contract])
    return Walk(*walk)
