"""Finding the one change that makes a policy walk, in rounds that grow longer and more exact."""

import functools
from dataclasses import replace

import numpy as np

from sim2real.evaluate.check import inspection
from sim2real.evaluate.check.changes import Change, usual_changes
from sim2real.evaluate.check.mild import Remedy, with_contract
from sim2real.evaluate.check.trial import trial_walks
from sim2real.evaluate.course import Course
from sim2real.evaluate.runs import Run, simulate
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import Contract
from sim2real.robot.state import Array

_GOALS = ((0.6, 0.2, 0.6), (-0.4, -0.3, -0.6))  # A wrong sign or scale may spoil just one axis.
_GLANCE = Course(_GOALS[:1], lead_in=0.1, goal_seconds=1.3, unscored=0.8)
_LOOK = Course(_GOALS, lead_in=0.2, goal_seconds=1.6, unscored=0.9)
KEPT = (48, 8, 2)  # after each round
TIE = 0.02  # Only a runner-up this close is worth a rollout of its own.

Entry = tuple[Change, Contract]


def diagnose(run: Run, workers: Workers) -> tuple[list[Remedy], int]:
    """The most promising changes to the run's policy, best first, and how many were tried."""
    policy, profile = run.policy, run.profile
    changes = usual_changes(policy.contract, profile)
    field = [(change, change.apply(policy.contract)) for change in changes]
    field = [
        (change, contract)
        for change, contract in field
        if all(finding.status != "fail" for finding in inspection.ranges(contract, profile))
    ]
    cap = np.abs(run.course.goals).max(axis=0)
    brief = replace(run.course, lead_in=0.2, goal_seconds=2.0)
    for course, count in zip((_GLANCE.within(cap), _LOOK.within(cap), brief), KEPT, strict=True):
        scores = _scores(field, run, course, workers)
        least = scores.max(initial=0) - TIE if course is brief else 0
        best = np.argsort(-scores, kind="stable")[:count]
        field = [field[i] for i in best if scores[i] > max(least, 0)]
    runs = [with_contract(run, c) for _, c in field]
    outcomes = workers.map(simulate, runs)
    remedies = [Remedy(change, o) for (change, _), o in zip(field, outcomes, strict=True)]
    return sorted(remedies, key=lambda remedy: -remedy.outcome.score), len(changes)


def _scores(field: list[Entry], run: Run, course: Course, workers: Workers) -> Array:
    shares = min(len(field), 4 * workers.jobs)
    tasks = [[contract for _, contract in field[i::shares]] for i in range(shares)]
    trial = functools.partial(trial_walks, run.policy.model, run.profile, run.parameters, course)
    scores = np.zeros(len(field))
    for i, share in enumerate(workers.map(trial, tasks)):
        scores[i::shares] = [score for score, _ in share]
    return scores
