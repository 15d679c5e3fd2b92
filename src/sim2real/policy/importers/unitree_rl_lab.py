"""The params/deploy.yaml of unitree_rl_lab and unitree_rl_mjlab.

`joint_ids_map[i]` is the motor of the policy's joint i. Gains follow the motors, and all else the
policy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.importers import robots
from sim2real.policy.importers.draft import Choice, Draft, Keys, Known
from sim2real.policy.importers.lab_terms import (
    CLOCK_NAMES,
    IDLE_BELOW,
    UNCLIPPED,
    LabTerm,
    command_keys,
    history_keys,
    observation_keys,
    require_joint_actions,
)

_SWITCHES = ("scale_first", "use_gym_history")


def recognises(data: Mapping[str, Any]) -> bool:
    return "joint_ids_map" in data


def robot_name(data: Mapping[str, Any]) -> None:
    return None


def read(data: Mapping[str, Any], known: Known) -> Draft:
    """`joint_sdk_names`, from the env.yaml beside it, are the motors' names."""
    ids = data["joint_ids_map"]
    require_joint_actions(list(data["actions"]))
    draft = Draft(
        {
            "period": data["step_dt"],
            "default_pose": data["default_joint_pos"],
            "kp": [data["stiffness"][i] for i in ids],
            "kd": [data["damping"][i] for i in ids],
        }
        | command_keys(data)
    )
    orders, is_usual = _orders(data, known)
    options = {}
    for label, joints in orders.items():
        for clock, keys in _observations(data, joints, known).items():
            named = {"joints": joints} if joints else {}
            options[label + clock] = named | keys | {"action": _action(data, joints, known)}
    if len(options) == 1 and (data.get("joint_sdk_names") or "joints" in known.keys):
        draft.keys |= next(iter(options.values()))
    else:
        draft.choices.append(Choice("deploy.yaml leaves something open", options, is_usual))
    return draft


def _orders(data: Mapping[str, Any], known: Known) -> tuple[dict[str, list[str]], bool]:
    """The candidates for the policy's joints, and whether the first is the tool's own."""
    ids, profile = data["joint_ids_map"], known.profile
    if joints := known.keys.get("joints"):
        return {"the joints are as typed": joints}, True
    if motors := data.get("joint_sdk_names"):
        return {"the joints are as env.yaml names them": [motors[i] for i in ids]}, True
    for what, table, counts in (
        ("quadrupeds", robots.QUADRUPED_MOTORS, (12, 16)),
        ("G1", robots.G1_MOTORS, (29,)),
    ):
        joints = [table[i] for i in ids if i < len(table)]
        fits = len(ids) in counts
        if profile:
            fits = set(joints) <= set(profile.joints) or bool(robots.other_names(joints, profile))
        if fits and len(joints) == len(ids):
            return {f"the motors are numbered as on Unitree's {what}": joints}, True
    if profile and len(profile.joints) == len(ids):
        own = {"the joints are in the description's order": list(profile.joints)}
        return {"the joints are in PhysX's order": robots.level_by_level(profile)} | own, False
    return {"unknown": []}, True


def _action(data: Mapping[str, Any], joints: Sequence[str], known: Known) -> Keys:
    pose, names = np.array(data["default_joint_pos"], float), np.array(joints)
    scale, ranges = np.zeros(len(pose)), np.tile(UNCLIPPED, (len(pose), 1))
    driven, wheels = [], []
    for kind, action in data["actions"].items():
        own = _ids(action) or list(range(len(pose)))
        scale[own], ranges[own] = action["scale"], action.get("clip") or UNCLIPPED
        driven += own
        offset = None if "default_pose" in known.keys else action.get("offset")
        if kind == "JointVelocityAction":
            wheels += own
        elif isinstance(offset, list) and offset != pose[own].tolist():
            raise Refusal(
                "Its actions are offset from another pose than default_joint_pos, and a contract "
                "has one pose for both. Give 'default_pose' in a file for --contract."
            )
    keys: Keys = {"scale": scale.tolist()}
    if (ranges != UNCLIPPED).any():
        keys["target_range"] = ranges.tolist()
    if driven != list(range(len(pose))):
        keys["joints"] = names[driven].tolist()
    return keys | {"velocity_joints": names[wheels].tolist()}


def _observations(data: Mapping[str, Any], joints: Sequence[str], known: Known) -> dict[str, Keys]:
    """By how the clock behaves at rest, in which the two tools differ."""
    observations, terms = data["observations"], []
    for name, t in observations.items():
        if name not in _SWITCHES:
            params = t.get("params") or {}
            own = [joints[i] for i in _ids(params.get("asset_cfg") or {})]
            name = "joint_position" if name == "joint_pos" else name
            terms.append(
                LabTerm(name, t.get("scale"), t.get("clip"), t.get("history_length"), params, own)
            )
    history = history_keys(terms)
    if observations.get("use_gym_history"):
        history["history"]["layout"] = "frames"
    if "observation" in known.keys:
        return {"": history}
    variants = {"": terms}
    if any(term.name in CLOCK_NAMES for term in terms):
        idling = [replace(t, params={**t.params, "idle_below": IDLE_BELOW}) for t in terms]
        variants = {
            ", and the clock runs on at rest": terms,
            ", and the clock is 0 at rest": idling,
        }
    first = bool(observations.get("scale_first"))
    return {label: history | observation_keys(own, first) for label, own in variants.items()}


def _ids(entity: Mapping[str, Any]) -> list[int]:
    """None where it has all joints, which is written as null or as a slice of nulls."""
    return [i for i in entity.get("joint_ids") or () if i is not None]
