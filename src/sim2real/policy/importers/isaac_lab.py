"""Isaac Lab's params/env.yaml. A direct environment keeps its observations in code, not here."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sim2real.errors import Refusal
from sim2real.policy.importers.draft import Draft
from sim2real.policy.importers.lab_terms import LabTerm, goal_keys, history_keys, observation_keys
from sim2real.policy.plausible import MOST_TORQUE
from sim2real.robot.profile import Profile

_UNCLIPPED = (-1000.0, 1000.0)  # rad


def recognises(data: Mapping[str, Any]) -> bool:
    return "decimation" in data and "sim" in data


def motor_names(data: Mapping[str, Any]) -> list[str] | None:
    """The SDK's joint order, which unitree_rl_lab adds to the file."""
    return _robot(data).get("joint_sdk_names")


def read(data: Mapping[str, Any], given: Mapping[str, Any], profile: Profile) -> Draft:
    """`given` holds the keys that are settled already."""
    draft = Draft({"period": round(float(data["sim"]["dt"]) * int(data["decimation"]), 9)})
    robot, action = _robot(data), _action(data)
    order = _breadth_first(profile)
    joints = given.get("joints") or _select(action, order)
    if "joints" not in given:
        draft.keys["joints"] = joints
        if joints != _select(action, order[::-1]):
            draft.assumptions.append(
                "env.yaml does not list the joints, so they are in PhysX's usual order, level by "
                f"level: {', '.join(joints)}. Compare it with the table that training prints."
            )
    pose = _by_pattern(robot["init_state"]["joint_pos"], joints, 0.0)
    draft.keys["default_pose"] = pose
    draft.keys |= _gains(robot["actuators"], joints)
    if limits := draft.keys.get("torque_limit"):
        # Isaac Lab's units are SI, so a limit that no motor here nears only stands for none.
        strongest = float(profile.motors.torque.max())
        for joint, limit in limits.items():
            limits[joint] = strongest if float(limit) > MOST_TORQUE * strongest else limit
    if action:
        offset = _by_pattern(action.get("offset") or 0.0, joints, 0.0)
        if not action.get("use_default_offset", True) and offset != pose:
            raise Refusal(
                "Its actions are not offset from the default pose (use_default_offset is false). "
                "Write the whole contract yourself; docs/policies.md has each key."
            )
        draft.keys["action"] = {"scale": _by_pattern(action["scale"], joints, 1.0)}
        if action.get("clip"):
            draft.keys["action"]["target_range"] = _by_pattern(action["clip"], joints, _UNCLIPPED)
    elif "action_scale" in data:
        draft.keys["action"] = {"scale": data["action_scale"]}
        draft.assumptions.append("A direct environment's code may clip or filter its actions.")

    if group := (data.get("observations") or {}).get("policy"):
        entries = {k: v for k, v in group.items() if isinstance(v, dict) and "func" in v}
        terms = [_term(entry, group) for entry in entries.values()]
        if "observation" not in given:
            draft.keys |= observation_keys(terms)
            for label, entry in entries.items():
                _require_plain(label, entry, _select(action, order), order)
        draft.keys |= history_keys(terms)
    if command := (data.get("commands") or {}).get("base_velocity"):
        # With a curriculum, `ranges` is only where training began.
        draft.keys |= goal_keys(command.get("limit_ranges") or command["ranges"])
    return draft


def _robot(data: Mapping[str, Any]) -> Any:
    return data.get("robot") or data["scene"]["robot"]


def _action(data: Mapping[str, Any]) -> Mapping[str, Any]:
    actions = [action for action in (data.get("actions") or {}).values() if action]
    kinds = [action["class_type"].rpartition(":")[2] for action in actions]
    if kinds not in ([], ["JointPositionAction"]):
        raise Refusal(
            f"Its actions are {', '.join(kinds)}. Only a policy with one JointPositionAction "
            "can be imported."
        )
    return actions[0] if actions else {}


def _breadth_first(profile: Profile) -> list[str]:
    description = profile.description
    chains = [description.chain(body.name) for body in description.bodies[1:]]
    chains.sort(key=lambda chain: (len(chain), [joint.name for joint in chain]))
    return [chain[-1].name for chain in chains]


def _select(entity: Mapping[str, Any], order: Sequence[str]) -> list[str]:
    """The joints that a term names, in the articulation's order unless it preserves its own."""
    patterns = entity.get("joint_names") or [".*"]
    patterns = [patterns] if isinstance(patterns, str) else patterns
    chosen = [joint for pattern in patterns for joint in _matches(pattern, order)]
    return chosen if entity.get("preserve_order") else [j for j in order if j in chosen]


def _matches(pattern: str, joints: Sequence[str]) -> list[str]:
    if found := [joint for joint in joints if re.fullmatch(pattern, joint)]:
        return found
    raise Refusal(
        f"'{pattern}' matches none of the joints {', '.join(joints)}. "
        "Choose the robot that the policy was trained for with --robot."
    )


def _by_pattern(value: Any, joints: Sequence[str], default: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return dict.fromkeys(joints, value)
    named = {j: entry for pattern, entry in value.items() for j in _matches(pattern, joints)}
    return dict.fromkeys(joints, default) | named


def _gains(actuators: Mapping[str, Any], joints: Sequence[str]) -> dict[str, Any]:
    """Those of kp, kd and the torque limit that the file gives for every joint."""
    found: dict[str, dict[str, Any]] = {"kp": {}, "kd": {}, "torque_limit": {}}
    for actuator in actuators.values():
        own = _select({"joint_names": actuator["joint_names_expr"]}, joints)
        limit = actuator.get("effort_limit") or actuator.get("effort_limit_sim")
        found["kp"] |= _by_pattern(actuator.get("stiffness"), own, None)
        found["kd"] |= _by_pattern(actuator.get("damping"), own, None)
        found["torque_limit"] |= _by_pattern(limit, own, None)
    return {
        key: values
        for key, values in found.items()
        if all(values.get(joint) is not None for joint in joints)
    }


def _term(entry: Mapping[str, Any], group: Mapping[str, Any]) -> LabTerm:
    function = entry["func"].rpartition(":")[2]
    history = group.get("history_length")
    return LabTerm(
        "joint_position" if function == "joint_pos" else function,
        entry.get("scale"),
        entry.get("clip"),
        entry.get("history_length") if history is None else history,
        entry.get("params") or {},
    )


def _require_plain(
    label: str, entry: Mapping[str, Any], acted: Sequence[str], order: Sequence[str]
) -> None:
    """Refuse a term that differs from the built-in one of its name."""
    entity = (entry.get("params") or {}).get("asset_cfg") or {}
    if entry.get("modifiers"):
        problem = "has modifiers"
    elif ":joint_" in entry["func"] and _select(entity, order) != acted:
        problem = "lists the joints in another order than the actions"
    else:
        return
    raise Refusal(
        f"The observation '{label}' {problem}. Give 'observation' in a file for --contract, "
        "with a term of your own for it; docs/policies.md shows how."
    )
