"""A contract in the making, put together from several files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile

Keys = dict[str, Any]
_MERGED = ("cameras", "chunk", "action", "history", "camera", "goal", "motion", "provenance")
EXAMPLES = {
    "robot": "go2",
    "period": "0.02 for 50 Hz",
    "joints": "[FL_hip_joint, FR_hip_joint, ...], in the order of the actions",
    "default_pose": '{"*_hip_joint": 0, "*_thigh_joint": 0.8, "*_calf_joint": -1.5}',
    "kp": "25",
    "kd": "0.5",
    "observation": "[{term: angular_velocity, scale: 0.25}, projected_gravity, goal, ...]",
    "action": "{scale: 0.25}",
}


@dataclass(frozen=True)
class Known:
    """What a reader of a training tool's file can lean on."""

    keys: Mapping[str, Any]  # those that are settled already
    profile: Profile | None
    width: int | None  # of the network's main input


@dataclass(frozen=True)
class Choice:
    """Something that no file tells, and the keys of each candidate, the likeliest first."""

    gap: str  # such as "mjlab's metadata has no period"
    options: Mapping[str, Keys]
    has_default: bool = False  # whether the first is what the tool does unless it is changed


@dataclass
class Draft:
    """Keys as a user would type them, the files that gave them, and what had to be assumed."""

    keys: Keys = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    held: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """The pose, kp and kd of joints that the policy leaves alone, should the robot have them."""

    @property
    def missing(self) -> list[str]:
        """The required keys that it lacks."""
        required = (name for name, key in Contract.model_fields.items() if key.is_required())
        return [name for name in required if name not in self.keys]

    def over(self, other: "Draft") -> "Draft":
        """Both together. Where they differ, this one holds."""
        keys = other.keys | self.keys
        for name in _MERGED:
            mine, theirs = self.keys.get(name), other.keys.get(name)
            if isinstance(mine, dict) and isinstance(theirs, dict):
                keys[name] = theirs | mine
        mine, theirs = self.keys.get("cameras"), other.keys.get("cameras")
        if isinstance(mine, dict) and isinstance(theirs, dict):
            for name in mine.keys() & theirs.keys():
                if isinstance(mine[name], dict) and isinstance(theirs[name], dict):
                    keys["cameras"][name] = theirs[name] | mine[name]
        return Draft(
            keys,
            self.sources + other.sources,
            self.assumptions + other.assumptions,
            self.choices + other.choices,
            other.held | self.held,
        )

    def form(self) -> str:
        """As a file to complete. A key that is left blank is refused when it is read."""
        gaps = [f"{key}:  # MISSING, such as {EXAMPLES[key]}" for key in self.missing]
        heading = "# Fill in each MISSING key from your training's code. See docs/policies.md."
        notes = [f"# Assumed: {' '.join(note.split())}" for note in self.assumptions]
        return "\n".join([heading, *gaps, "", *notes, as_typed(self.keys), ""])


def as_typed(keys: Keys) -> str:
    """YAML, with a line for each key and each term."""
    lines = []
    for key, value in keys.items():
        if key == "observation" and isinstance(value, list):
            lines += ["observation:", *(f"  - {json.dumps(term)}" for term in value)]
        else:
            lines.append(f"{key}: {json.dumps(value, default=str)}")
    return "\n".join(lines)
