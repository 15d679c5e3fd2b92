"""Observations and goals as Isaac Lab describes them. mjlab and unitree_rl_lab do so alike."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.terms import JOINT_TERMS, find_term, refuse_unsensed

CLOCK_NAMES = ("phase", "gait_phase")
IDLE_BELOW = 0.1  # unitree_rl_mjlab's clock is zero below this goal.
UNCLIPPED = (-1000.0, 1000.0)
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
    **dict.fromkeys(CLOCK_NAMES, "gait_clock"),
}


@dataclass(frozen=True)
class LabTerm:
    """These tools compute scale × clip(value), and keep `history` frames, where 0 means 1."""

    name: str
    scale: float | Sequence[float] | None = None
    clip: Sequence[float] | None = None
    history: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    joints: Sequence[str] = ()  # if they are not the contract's


def observation_keys(terms: Sequence[LabTerm], scale_first: bool = False) -> dict[str, Any]:
    """The contract's `observation`. With `scale_first`, clips apply to scaled values."""
    for term in terms:  # first, since nothing else is worth correcting in such a policy
        if term.name == "height_scan" and "offset" not in term.params:
            refuse_unsensed(term.name)  # Only Isaac Lab's own file gives the grid.
        if term.name not in _TERMS:
            require_known(term.name)
    entries, longest = [_entry(term, scale_first) for term in terms], _longest(terms)
    for entry, term in zip(entries, terms, strict=True):
        if _longest([term]) < longest:
            entry["frames"] = _longest([term])
    return {"observation": entries}


def history_keys(terms: Sequence[LabTerm]) -> dict[str, Any]:
    """The contract's `history`: term by term, oldest first, and filled with the first frame."""
    rule = {"layout": "terms", "order": "oldest_first", "fill": "repeat"}
    return {"history": {"length": _longest(terms), **rule}}


def command_keys(data: Mapping[str, Any]) -> dict[str, Any]:
    """The contract's `goal`, from the velocity command among a file's `commands`."""
    for command in (data.get("commands") or {}).values():
        # With a curriculum, `ranges` is only where training began.
        ranges = command and (command.get("limit_ranges") or command.get("ranges"))
        if ranges and "lin_vel_x" in ranges:
            return goal_keys(ranges)
    return {}


def goal_keys(ranges: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    yaw = ranges.get("ang_vel_z") or ranges["ang_vel_yaw"]
    ends = np.sort(np.array([ranges["lin_vel_x"], ranges["lin_vel_y"], yaw], float))
    goal = {"limit": np.abs(ends).max(axis=1).tolist()}
    if ends.sum(axis=1).any():
        goal["range"] = ends.tolist()
    return {"goal": goal} if ends.any() else {}


def require_joint_actions(kinds: Sequence[str]) -> None:
    if not set(kinds) <= {"JointPositionAction", "JointVelocityAction"}:
        raise Refusal(
            f"Its actions are {', '.join(kinds)}. Only JointPositionAction and "
            "JointVelocityAction can be imported."
        )


def require_known(name: str) -> None:
    try:
        find_term(name)
    except Refusal:
        if re.search("motion|mimic", name, re.IGNORECASE):
            raise Refusal(
                f"The policy observes '{name}', so it follows a recorded motion. Give "
                "'observation' and 'motion' in a file for --contract; docs/motions.md shows how."
            ) from None
        refuse_unsensed(name)
        raise Refusal(
            f"The policy observes '{name}', which sim2real does not know. Give 'observation' in a "
            "file for --contract; docs/policies.md lists the terms and shows how to add your own."
        ) from None


def _longest(terms: Sequence[LabTerm]) -> int:
    return max(int(term.history or 1) for term in terms)


def _entry(term: LabTerm, scale_first: bool) -> dict[str, Any]:
    scale = np.ravel(np.array(1.0 if term.scale is None else term.scale, dtype=float))
    entry: dict[str, Any] = {
        "term": _TERMS.get(term.name, term.name),
        "scale": float(scale[0]) if np.all(scale == scale[0]) else scale.tolist(),
    }
    if entry["term"] == "gait_clock":
        entry["frequency"] = 1 / float(term.params.get("period") or term.params["cycle_time"])
        if term.params.get("idle_below"):
            entry["idle_below"] = term.params["idle_below"]
    if entry["term"] == "height_scan":
        entry["offset"] = term.params["offset"]
    if term.joints and entry["term"] in JOINT_TERMS:
        entry["joints"] = list(term.joints)
    low, high = map(float, term.clip or (-math.inf, math.inf))
    if math.isfinite(low) or math.isfinite(high):
        clips = high * (np.ones(1) if scale_first else np.abs(scale))
        if low != -high:
            raise Refusal(
                f"'{term.name}' is clipped to [{low:g}, {high:g}], and a contract clips to ± one "
                "number. Give 'observation' in a file for --contract, with a term of your own."
            )
        if clips.any():
            clips = np.where(clips > 0, clips, clips.max())  # A value scaled by 0 needs none.
            entry["clip"] = float(clips[0]) if np.all(clips == clips[0]) else clips.tolist()
    return entry
