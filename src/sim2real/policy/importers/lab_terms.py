"""Observations and goals as Isaac Lab describes them. mjlab and unitree_rl_lab do so alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.terms import find_term, refuse_unsensed

# Both functions' names and the labels that tasks usually give them. The label `joint_pos` stands
# for the function `joint_pos_rel`, so the reader that knows functions tells the two apart itself.
_TERMS = {
    "base_lin_vel": "linear_velocity",
    "base_ang_vel": "angular_velocity",
    "imu_ang_vel": "angular_velocity",
    "imu_projected_gravity": "projected_gravity",
    "command": "goal",
    "generated_commands": "goal",
    "velocity_commands": "goal",
    "keyboard_velocity_commands": "goal",
    "joint_pos": "joint_offset",
    "joint_pos_rel": "joint_offset",
    "joint_vel": "joint_velocity",
    "joint_vel_rel": "joint_velocity",
    "actions": "last_action",
    "gait_phase": "gait_clock",
}


@dataclass(frozen=True)
class LabTerm:
    """These tools compute scale × clip(value), and keep `history` frames, where 0 means 1."""

    name: str
    scale: float | Sequence[float] | None = None
    clip: Sequence[float] | None = None
    history: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)


def observation_keys(terms: Sequence[LabTerm], scale_first: bool = False) -> dict[str, Any]:
    """The contract's `observation`. With `scale_first`, clips apply to scaled values."""
    for term in terms:  # first, since nothing else is worth correcting in such a policy
        if term.name not in _TERMS:
            _require_known(term.name)
    return {"observation": [_entry(term, scale_first) for term in terms]}


def history_keys(terms: Sequence[LabTerm]) -> dict[str, Any]:
    """The contract's `history`: term by term, oldest first, and filled with the first frame."""
    lengths = {term.name: int(term.history or 1) for term in terms}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} {length}" for name, length in lengths.items())
        raise Refusal(
            f"Its terms keep different numbers of frames ({listed}), and a contract has one "
            "history for all. Train with one history_length."
        )
    rule = {"layout": "terms", "order": "oldest_first", "fill": "repeat"}
    return {"history": {"length": max(lengths.values()), **rule}}


def goal_keys(ranges: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    """The contract's `goal`, from the ranges of a velocity command."""
    axes = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
    limit = [max(abs(float(end)) for end in ranges[axis]) for axis in axes]
    return {"goal": {"limit": limit}} if any(limit) else {}


def _require_known(name: str) -> None:
    try:
        find_term(name)
    except Refusal:
        refuse_unsensed(name)
        raise Refusal(
            f"The policy observes '{name}', which sim2real does not know. Give 'observation' in a "
            "file for --contract; docs/policies.md lists the terms and shows how to add your own."
        ) from None


def _entry(term: LabTerm, scale_first: bool) -> dict[str, Any]:
    scale = np.ravel(np.array(1.0 if term.scale is None else term.scale, dtype=float))
    entry = {
        "term": _TERMS.get(term.name, term.name),
        "scale": float(scale[0]) if np.all(scale == scale[0]) else scale.tolist(),
    }
    if entry["term"] == "gait_clock":
        entry["frequency"] = 1 / float(term.params["period"])
    low, high = map(float, term.clip or (-math.inf, math.inf))
    if math.isfinite(low) or math.isfinite(high):
        clips = high * (np.ones(1) if scale_first else np.abs(scale))
        if low != -high:
            raise Refusal(
                f"'{term.name}' is clipped to [{low:g}, {high:g}], and a contract clips to ± one "
                "number. Give 'observation' in a file for --contract, with a term of your own."
            )
        if clips.any():
            entry["clip"] = float(clips[0]) if np.all(clips == clips[0]) else clips.tolist()
    return entry
