"""The whole check: inspect, roll out through the real stack, and look for a mistake."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sim2real.evaluate.check import inspection
from sim2real.evaluate.check.examiner import Examiner, Remedy
from sim2real.evaluate.check.guesses import guesses
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.task import resolve, task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin
from sim2real.sim.twin_trust import POOR_REPLAY, replays_poorly


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    score: float | None = None
    remedy: Remedy | None = None

    @property
    def ok(self) -> bool:
        return all(finding.status != "fail" for finding in self.findings)


def check_policy(
    policy: Policy,
    profile: Profile,
    workers: Workers,
    tell: Callable[[Finding], None] = lambda finding: None,
    twin: Twin | None = None,
    compared: Sequence[Finding] = (),
) -> Verdict:
    """`tell` hears each finding as it is made. A twin's robot replaces the nominal one.

    `compared` are the findings of a comparison with a log, after whose failure nothing is played.
    """
    task = task_of(policy)
    examining: type[Examiner] = resolve(task.examiner)
    settled = examining.is_settled(policy, compared)
    findings: list[Finding] = []

    def note(*found: Finding | None) -> bool:
        for finding in (new := list(filter(None, found))):
            findings.append(finding)
            tell(finding)
        return Verdict(new).ok

    if not note(inspection.shapes(policy), inspection.names(policy, profile), *compared):
        return Verdict(findings)
    note(*guesses(profile))
    if twin and replays_poorly(twin):
        text = f"{POOR_REPLAY}, so the rollout is not of your robot. Identify it again"
        note(Finding("twin", "fail", text))
    doubts = list(examining.doubts(policy.contract, profile))
    in_range = note(*inspection.ranges(policy.contract, profile, doubts))
    note(inspection.inference(policy))
    if settled or not Verdict(doubts).ok:
        return Verdict(findings)

    examiner = examining(task, policy, profile, twin, workers)
    tally = examiner.rollout()
    text, needed = examiner.describe(tally)
    if passing := examiner.passes(tally):
        note(Finding("rollout", "ok", text))
    else:
        note(Finding("rollout", "fail", f"{text}. A pass needs {needed}"))
    note(*examiner.other_tasks())
    if passing and tally.clamped_share > examiner.often_clamped:
        kinds = ", ".join(kind for kind, count in tally.clamps.items() if count)
        text = f"the safety monitor changed {tally.clamped_share:.0%} of its commands ({kinds})"
        note(Finding("clamps", "warn", text))
    finding, remedy = examiner.search(tally, in_range)
    note(finding)
    return Verdict(findings, tally.score, remedy)


def rank_contracts(policy: Policy, profile: Profile, contracts: Sequence[Contract]) -> list[float]:
    """A quick score of the policy's network under each contract, and 0 where it does harm."""
    task = task_of(policy)
    with Workers(1) as workers:
        examiner: Examiner = resolve(task.examiner)(task, policy, profile, None, workers)
        return examiner.rank(list(contracts))
