"""Each value that the policy saw, against the range that it had in training."""

import itertools
from typing import Any

import numpy as np

from sim2real.bags.segment import Columns, length, take
from sim2real.bags.source import Block
from sim2real.evaluate.bag_report.series import Spread
from sim2real.evaluate.gap.excerpts import SETTLING, Excerpt, Thinned, follows_targets, frames_of
from sim2real.evaluate.policy_replay import (
    UNDER_POLICY,
    recorded_index,
    recorded_noise,
    recorded_scan,
)
from sim2real.policy.contract import Contract, Term
from sim2real.policy.observation import Observer
from sim2real.policy.step_rows import POLICY_ROW, TASK_ROW
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.legged_sequence import SWITCH

ROUNDING = 1e-3  # of the stored ranges
EXCERPTS, EXCERPT_SECONDS = 10, 1.0
_AXES = {"goal": ("vx", "vy", "yaw rate"), "gait_clock": ("sin", "cos")}


class Observations:
    """One frame's values, after the contract's scale and clip, at every step of the policy."""

    def __init__(self, contract: Contract, profile: Profile, excerpts: int = EXCERPTS):
        self._contract = contract.one_frame()
        self._profile, self._order = profile, contract.positions_in(profile.joints)
        sizes = Observer(self._contract).term_sizes
        terms = list(zip((term.term for term in contract.observation), sizes, strict=True))
        self.labels = [
            (term.term, label)
            for term, n in zip(contract.observation, sizes, strict=True)
            for label in _labels(term, n, contract)
        ]
        self.training = _training(contract.provenance.get("observation"), terms)
        """(4, values): mean, standard deviation, lowest and highest; None if it was not stored."""
        self.seen = Spread(sum(sizes))
        self.outside = Spread(sum(sizes))  # 1 beyond the lowest or the highest, and else 0
        self._count = 0  # of the steps since the policy started
        self._action = np.zeros(len(contract.driven))
        self._target = np.full(len(contract.joints), np.nan)
        self.excerpts: Thinned[Excerpt] = Thinned(excerpts)

    def add(self, block: Block, period: float, place: int | None) -> None:
        """`place` is this policy's index among those that ran, if it is one of them."""
        own = place is not None
        if "episodes" in block.samples:
            self._count = 0
        steps = block.steps if own else self._steps_of(block.samples, period)
        if not length(steps):
            return
        contract, order, count = self._contract, self._order, length(steps)
        steered = np.isin(steps["phases"], UNDER_POLICY)
        if own:
            steered &= recorded_index(steps) == place
        index = np.arange(count)
        counts = index - np.maximum.accumulate(np.where(steered, -1 - self._count, index))
        commands = steps["commands"][:, :, order]
        targets = np.where(contract.by_velocity, commands[:, 1], commands[:, 0])
        targets -= recorded_noise(steps, self._profile.joints)[:, order]
        scale = np.where(contract.action.scale == 0, np.nan, contract.action.scale)
        before = np.vstack([self._target, targets[:-1]])
        if contract.action.relative:
            before = np.where(counts[:, None] == 1, steps["positions"][:, order], before)
        actions = (targets - (before if contract.action.relative else contract.origin)) / scale
        actions = actions[:, contract.driven]
        # While one controller fades into another, a target is no longer the policy's alone.
        actions[~steered | (own & (commands[:, 3] != contract.kp).any(axis=1))] = np.nan
        if f"extra/{POLICY_ROW}" in steps:  # The last policy may have had the same gains.
            actions[counts < round(SWITCH / contract.period)] = np.nan
        tasks = np.nan_to_num(steps.get(f"extra/{TASK_ROW}", np.zeros(count)))
        given = {name: steps[name] for name in ("times", "rows", "base", "goals")} | {
            "positions": steps["positions"][:, order],
            "velocities": steps["velocities"][:, order],
            "last_action": np.vstack([self._action, actions[:-1]]),
            "last_target": before,
            "counts": counts,
            "tasks": tasks.clip(0, max(len(contract.goal.tasks) - 1, 0)).astype(int),
        }
        self._count, self._action, self._target = int(counts[-1]), actions[-1], targets[-1]
        self._cut(take(given, steered), block.samples, period)
        if own and contract.height_scan:  # Not in the excerpts: their ground is not simulated.
            given["height_scan"] = recorded_scan(steps, contract.height_scan)
        frames = frames_of(given, contract)[steered]
        self.seen.add(frames)
        if self.training is not None:
            beyond = np.maximum(self.training[2] - frames, frames - self.training[3])
            self.outside.add(np.where(np.isnan(beyond), np.nan, beyond > ROUNDING))

    @property
    def shifts(self) -> Array:
        """Of each mean from its own in training, in training's standard deviations."""
        if self.training is None:
            return np.full(len(self.labels), np.nan)
        return (self.seen.mean - self.training[0]) / self.training[1].clip(ROUNDING)

    def _cut(self, steps: Columns, samples: Columns, apart: float) -> None:
        """Offer the unbroken stretches that simulation could repeat, in pieces.

        The samples are `apart` s from one another.
        """
        period, follows = self._contract.period, follows_targets(self._profile)
        size = max(round(EXCERPT_SECONDS / period), 2 * SETTLING)
        breaks = np.flatnonzero(np.diff(steps["times"]) > 1.6 * period) + 1
        for start, end in itertools.pairwise([0, *breaks, length(steps)]):
            for first in range(start, end - size + 1, size):
                piece = take(steps, np.arange(first, first + size))
                rows, commands = piece["rows"], None
                if follows and "commands" in samples:
                    held, rows = _by_state(rows, apart / self._profile.state_period)
                    commands = samples["commands"][held]
                    commands[:, 3:] = np.nan_to_num(commands[:, 3:])
                    needed = [commands, piece["positions"]]
                else:
                    needed = [piece["goals"] + (np.nan if follows else 0)]
                if all(np.isfinite(values).all() for values in needed) and self.excerpts.due():
                    self.excerpts.items.append(Excerpt(piece | {"rows": rows - rows[0]}, commands))

    def _steps_of(self, samples: Columns, period: float) -> Columns:
        """What this policy would have seen of a run that it did not steer."""
        every = max(1, round(self._contract.period / period)) if period else 1
        steps = take(samples | {"rows": np.arange(length(samples))}, slice(None, None, every))
        count, joints = steps["positions"].shape
        base = np.full((count, 10), np.nan)
        if "odometry" in steps:
            base = steps["odometry"][:, [3, 4, 5, 6, 10, 11, 12, 7, 8, 9]]
        else:
            if "imu_orientations" in steps:
                # A product of quaternions is linear in each.
                mounting = np.array([self._profile.base_orientation(unit) for unit in np.eye(4)])
                base[:, :4] = steps["imu_orientations"] @ mounting
            if "gyro" in steps:
                base[:, 4:7] = steps["gyro"] @ rotations.matrix(self._profile.imu_orientation).T
        unknown = {"velocities": (joints,), "goals": (3,), "commands": (6, joints)}
        steps = {name: np.full((count, *shape), np.nan) for name, shape in unknown.items()} | steps
        return {"phases": np.full(count, UNDER_POLICY[0], object), **steps, "base": base}


def _by_state(rows: np.ndarray, states: float) -> tuple[np.ndarray, np.ndarray]:
    """For samples that are so many of the simulator's states apart, from the first row to the last.

    Returns the sample that holds at each state, and the state at which each of the rows is.
    """
    states = 1.0 if abs(states - 1) < 0.1 else states
    places = np.rint((rows - rows[0]) * states).astype(int)
    held = rows[0] + ((np.arange(places[-1] + 1) + 0.5) / states).astype(int)
    return np.minimum(held, rows[-1]), places


def _labels(entry: Term, size: int, contract: Contract) -> list[str]:
    term = entry.term
    if term == "height_scan" and contract.height_scan:
        return [f"({x:g}, {y:g})" for x, y in contract.height_scan.points]
    own = contract.action.joints if term == "last_action" else getattr(entry, "joints", None)
    if size == len(joints := own or contract.joints) and term != "task":
        return [str(joint).removesuffix("_joint") for joint in joints]
    names = contract.goal.tasks if term == "task" else _AXES.get(term, "xyz")
    names = "xyz" if term == "goal" and contract.goal.is_position else names
    return list(names) if len(names) == size else [str(index) for index in range(size)]


def _training(stored: Any, terms: list[tuple[str, int]]) -> Array | None:
    """Provenance is free-form, and a contract may have been changed since it was written."""
    try:
        if [(entry["term"], len(entry["mean"])) for entry in stored] != terms:
            return None
        keys = ("mean", "std", "min", "max")
        return np.hstack([np.array([entry[key] for key in keys], float) for entry in stored])
    except (KeyError, TypeError, ValueError):
        return None
