"""The whole check: inspect, roll out through the real stack, and look for a mistake."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sim2real.evaluate.check import inspection
from sim2real.evaluate.check.guesses import guesses
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.check.mild import Remedy as WalkingRemedy
from sim2real.evaluate.check.mild import Walk, mild_remedy
from sim2real.evaluate.course import PASSING_SCORE, STANDARD
from sim2real.evaluate.recovery import Fall, attempt
from sim2real.evaluate.results import GOOD_SCORE
from sim2real.evaluate.runs import Outcome, Run, simulate, usual_engine
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.runtime.wiring import limits_for
from sim2real.sim import parameters
from sim2real.sim.twin import Twin
from sim2real.sim.twin_trust import POOR_REPLAY, replays_poorly

if TYPE_CHECKING:
    from sim2real.evaluate.check import arm

    Remedy = arm.Remedy | WalkingRemedy

CLEAR_GAIN = 0.15
OFTEN_CLAMPED = 0.25
FALLS, FALLS_TO_PASS = 8, 6
MORE_FALLS = 5  # times as many, unless it gets up from all of the first


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    score: float | None = None
    remedy: "Remedy | None" = None

    @property
    def ok(self) -> bool:
        return all(finding.status != "fail" for finding in self.findings)


def check_policy(
    policy: Policy,
    profile: Profile,
    workers: Workers,
    tell: Callable[[Finding], None] = lambda finding: None,
    twin: Twin | None = None,
) -> Verdict:
    """`tell` hears each finding as it is made. A twin's robot replaces the nominal one."""
    robot = twin.parameters if twin else None
    findings: list[Finding] = []

    def note(*found: Finding) -> bool:
        for finding in found:
            findings.append(finding)
            tell(finding)
        return all(finding.status != "fail" for finding in found)

    if not note(inspection.shapes(policy), inspection.names(policy, profile)):
        return Verdict(findings)
    note(*guesses(profile))
    if twin and replays_poorly(twin):
        text = f"{POOR_REPLAY}, so the rollout is not of your robot. Identify it again"
        note(Finding("twin", "fail", text))
    in_range = note(*inspection.ranges(policy.contract, profile))
    note(inspection.inference(policy))
    if policy.contract.goal.kind == "recovery":
        note(_getting_up(policy, profile, workers))
        return Verdict(findings)
    if policy.contract.goal.for_hand:
        return Verdict(findings, *_at_the_table(policy, profile, workers, note, robot))
    cap = limits_for(profile, policy.contract).goal
    if not cap.any():
        return Verdict(findings)

    # A policy that was trained for low speeds is judged at those.
    body = robot or parameters.nominal(profile)
    run = Run(policy, profile, usual_engine(), body, 0, STANDARD.within(cap))
    outcome = simulate(run)
    note(_rollout(outcome, run.engine, "twin" if robot else "nominal robot"))
    note(*_other_tasks(run))
    if outcome.clamped_share > OFTEN_CLAMPED and outcome.walks:
        note(_clamps(outcome.clamped_share, outcome.clamps))
    return Verdict(findings, outcome.score, _mistake(run, outcome, in_range, workers, note))


def _mistake(
    run: Run, outcome: Outcome, in_range: bool, workers: Workers, note: Callable[..., bool]
) -> WalkingRemedy | None:
    """Look among the usual changes if one could gain clearly, and always among the mild ones."""
    passing = in_range and outcome.walks
    needed = outcome.score + CLEAR_GAIN if passing else 0.0
    remedy, tried = None, 0
    if run.engine == "mujoco" and needed < 1:
        from sim2real.evaluate.check.diagnosis import diagnose

        remedies, tried = diagnose(run, workers)
        remedy = next((r for r in remedies if r.outcome.walks and r.outcome.score >= needed), None)
    elif not passing or outcome.score < GOOD_SCORE:
        text = (
            f"short of a sound rollout of {GOOD_SCORE}, a mistake must be looked for, which needs "
            "MuJoCo: pip install '.[mujoco]'"
        )
        note(Finding("search", "fail", text))
        return None
    saving = ""
    if passing and not remedy:
        remedy, mild = mild_remedy(run, outcome, workers)
        tried = max(tried, mild)
        if remedy:
            saving = f" on {Walk.of(remedy.outcome).power:.0f} W, not {Walk.of(outcome).power:.0f},"
    note(_search(remedy, tried, passing, saving=saving))
    return remedy


def _at_the_table(
    policy: Policy,
    profile: Profile,
    workers: Workers,
    note: Callable[..., bool],
    robot: parameters.Parameters | None,
) -> tuple[float, "Remedy | None"]:
    from sim2real.evaluate.check import arm

    setting = arm.setting_for(policy, profile, robot)
    tally = arm.played(setting, workers)
    passing = note(arm.rollout(tally))
    note(*arm.other_tasks(setting, workers))
    if passing:  # So few episodes could not show that a change makes it better.
        if tally.clamped_share > OFTEN_CLAMPED:
            note(_clamps(tally.clamped_share, tally.clamps))
        return tally.score, None
    remedy, tried = arm.diagnose(setting, workers)
    note(_search(remedy, tried, passing, "succeed"))
    return tally.score, remedy


def _clamps(share: float, clamps: dict[str, int]) -> Finding:
    kinds = ", ".join(kind for kind, count in clamps.items() if count)
    text = f"the safety monitor changed {share:.0%} of its commands ({kinds})"
    return Finding("clamps", "warn", text)


def _other_tasks(run: Run) -> Iterator[Finding]:
    """An operator can select any. One may ignore the goal, so each need only stay on its feet."""
    for task in run.policy.tasks:
        if task != run.policy.task:
            other = copy.copy(run.policy)
            other.select(task)
            outcome = simulate(replace(run, policy=other))
            harm = outcome.fault or (outcome.fell and "it falls")
            text = f"'{task}' scores {outcome.score:.2f}" + (f" ({harm})" if harm else "")
            yield Finding("task", "fail" if harm else "ok", text)


def _getting_up(policy: Policy, profile: Profile, workers: Workers) -> Finding:
    engine = usual_engine()
    failures: list[str] = []
    for times, numbers in ((1, range(FALLS)), (MORE_FALLS, range(FALLS, MORE_FALLS * FALLS))):
        falls = [Fall(policy, profile, engine, number) for number in numbers]
        failures += [one.failure for one in workers.map(attempt, falls) if one.failure]
        up, needed = times * FALLS - len(failures), times * FALLS_TO_PASS
        if not failures or up < needed:
            break
    text = f"gets the nominal robot up from {up} of {up + len(failures)} falls in {engine}"
    if up >= needed:
        return Finding("rollout", "ok", text)
    return Finding("rollout", "fail", f"{text} ({failures[0]}). A pass needs {needed}")


def _rollout(outcome: Outcome, engine: str, robot: str) -> Finding:
    text = f"scores {outcome.score:.2f} on the {robot} in {engine}"
    if outcome.fell:
        text += f", and falls after {outcome.fell_at:.1f} s"
    if outcome.fault:
        text += f"; the safety monitor stops it ({outcome.fault})"
    if outcome.walks:
        return Finding("rollout", "ok", text)
    return Finding("rollout", "fail", f"{text}. A pass needs {PASSING_SCORE:.2f}, upright")


def _search(
    remedy: "Remedy | None", tried: int, passing: bool, aim: str = "walk", saving: str = ""
) -> Finding:
    if remedy:
        text = (
            f"the likely mistake is the {remedy.change.cause}: it scores "
            f"{remedy.outcome.score:.2f}{saving} if you {remedy.change.advice}"
        )
        return Finding("search", "fail", text)
    if passing:
        return Finding("search", "ok", f"none of {tried} usual changes makes it clearly better")
    text = (
        f"none of {tried} usual changes makes it {aim}. The contract may have several mistakes, "
        "or the policy may need more training: compare the contract with its training's settings"
    )
    return Finding("search", "warn", text)
