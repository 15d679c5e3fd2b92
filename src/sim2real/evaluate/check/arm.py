"""Checking an arm's policy at its table, and finding the one change that makes it succeed."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.check import inspection
from sim2real.evaluate.check.changes import Change, usual_changes
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.course import PASSING_SCORE
from sim2real.evaluate.runs import usual_engine
from sim2real.evaluate.tabletop import Setting, Tally, play, score_episodes
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import Parameters
from sim2real.sim.renderer import find_renderer
from sim2real.sim.twin import Twin

EPISODES, MORE_EPISODES = 10, 40
# 9 of 10 and 30 of 40 each have a 95% interval that starts at the passing score.
SHARE, SHARE_OF_MORE = 0.9, 0.75
GLANCE = 1.5  # s in which a sound policy has brought its hand most of the way to the object
KEPT = (8, 3)  # after a glance at one episode, and after three whole ones
_LIKELIEST = ("channel order", "image normalization", "crop", "joint order", "kind of action")


@dataclass(frozen=True)
class Remedy:
    change: Change
    outcome: Tally  # of the check's own episodes, with the change made


def setting_for(policy: Policy, profile: Profile, robot: Parameters | None) -> Setting:
    """The easiest: the plain look, and the nominal robot or the one given."""
    engine = usual_engine()
    if engine == "mujoco" and policy.contract.camera:
        try:
            find_renderer(engine)(profile, None).close()
        except Refusal:  # There is no OpenGL here.
            engine = "pybullet"
    twin = replace(Twin.load_or_nominal(None, profile), parameters=robot) if robot else None
    return Setting(policy, profile, engine, "nominal", "plain", twin=twin)


def played(setting: Setting, workers: Workers) -> Tally:
    """A few episodes, or more if those leave it open whether the policy passes."""
    tally = score_episodes(setting, EPISODES, workers)
    if passes(tally) or tally.faults or tally.score < PASSING_SCORE:
        return tally
    return score_episodes(setting, MORE_EPISODES, workers)


def passes(tally: Tally) -> bool:
    return tally.score >= _needed(tally) and not tally.faults


def _needed(tally: Tally) -> float:
    return SHARE if len(tally.episodes) < MORE_EPISODES else SHARE_OF_MORE


def rollout(tally: Tally) -> Finding:
    setting = tally.setting
    text = (
        f"succeeds in {sum(tally.scores)} of {len(tally.episodes)} episodes of {setting.kind} on "
        f"the {'twin' if setting.twin else 'nominal robot'} in {setting.engine}"
    )
    text += f" ({tally.why()})" if tally.failures else ""
    if tally.faults:
        text += f"; the safety monitor stops it ({tally.faults[0]})"
    if passes(tally):
        return Finding("rollout", "ok", text)
    return Finding("rollout", "fail", f"{text}. A pass needs {_needed(tally):.0%}, with no fault")


def other_tasks(setting: Setting, workers: Workers) -> Iterator[Finding]:
    """An operator can select any. One may do something else, so each need only cause no fault."""
    policy = setting.policy
    for task in policy.tasks:
        if task != policy.task:
            other = Policy(policy.model, policy.source, policy.contract)
            other.select(task)
            tally = score_episodes(replace(setting, policy=other), 2, workers)
            harm = f" ({tally.faults[0]})" if tally.faults else ""
            yield Finding(
                "task", "fail" if harm else "ok", f"'{task}' scores {tally.score:.2f}{harm}"
            )


def diagnose(setting: Setting, workers: Workers) -> tuple[Remedy | None, int]:
    """A change that makes it pass, and how many were tried.

    Episodes are slow, so the likeliest mistakes are searched first, and the rest only after them.
    """
    contract, tried = setting.policy.contract, 0
    changes = [
        change
        for change in usual_changes(contract, setting.profile)
        if all(
            f.status != "fail" for f in inspection.ranges(change.apply(contract), setting.profile)
        )
    ]
    for likely in (True, False):
        field = [change for change in changes if (change.cause in _LIKELIEST) == likely]
        tried += len(field)
        for trial, count in zip((_glance, _look), KEPT, strict=True):
            misses = list(workers.map(functools.partial(trial, setting), field))
            field = [field[i] for i in np.argsort(misses, kind="stable")[:count] if misses[i] < 1]
        tallies = [score_episodes(_changed(setting, c), EPISODES, workers) for c in field]
        found = [Remedy(*pair) for pair in zip(field, tallies, strict=True)]
        if found := [r for r in found if passes(r.outcome)]:
            return max(found, key=lambda r: (r.outcome.score, -r.outcome.error)), tried
    return None, tried


def _changed(setting: Setting, change: Change) -> Setting:
    policy = setting.policy
    return replace(
        setting, policy=Policy(policy.model, policy.source, change.apply(policy.contract))
    )


def _glance(setting: Setting, change: Change) -> float:
    """m from the hand to the object at the nearest, or 1 after a fault."""
    with np.errstate(all="ignore"):  # A wrong contract can drive a network to infinity.
        episode = play(_changed(setting, change), 0, GLANCE)
    return 1.0 if episode.fault else episode.nearest


def _look(setting: Setting, change: Change) -> float:
    """Lower is better, and 1 or more is two failures in three."""
    changed, failures, error = _changed(setting, change), 0, 0.0
    for number in range(3):
        episode = play(changed, number)
        failures, error = failures + bool(episode.failure), error + episode.error
        if failures == 2:
            break
    return failures / 2 + error / 10
