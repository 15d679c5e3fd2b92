"""The metadata that mjlab embeds in an ONNX export. It holds no control period."""

from collections.abc import Mapping
from typing import Any

from sim2real.policy.importers.draft import Draft
from sim2real.policy.importers.lab_terms import LabTerm, history_keys, observation_keys


def recognises(metadata: Mapping[str, str]) -> bool:
    return "joint_names" in metadata and "observation_names" in metadata


def read(metadata: Mapping[str, str], given: Mapping[str, Any]) -> Draft:
    """`given` holds the keys that are settled already."""
    draft = Draft({"joints": _names(metadata["joint_names"])})
    for ours, theirs in (
        ("default_pose", "default_joint_pos"),
        ("kp", "joint_stiffness"),
        ("kd", "joint_damping"),
    ):
        if theirs in metadata:
            draft.keys[ours] = _numbers(metadata[theirs])
    if "action_scale" in metadata:
        scale = _numbers(metadata["action_scale"])
        draft.keys["action"] = {"scale": scale[0] if len(scale) == 1 else scale}

    names = _names(metadata["observation_names"])
    columns = [
        _numbers(metadata[key]) if key in metadata else [None] * len(names)
        for key in (f"observation_terms_{part}" for part in ("scale", "clip", "history_length"))
    ]
    terms = [LabTerm(*row) for row in zip(names, *columns, strict=True)]
    if "observation" not in given:
        draft.keys |= observation_keys(terms)
        if "observation_terms_scale" not in metadata:
            draft.assumptions.append("This mjlab embeds no observation scales; all are taken as 1.")
    draft.keys |= history_keys(terms)
    return draft


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[Any]:
    """Commas part the entries, and semicolons the numbers within one."""
    entries = [[float(number) for number in entry.split(";")] for entry in text.split(",")]
    return [entry[0] if len(entry) == 1 else entry for entry in entries]
