"""Isaac Lab's params/env.yaml. A direct environment keeps its observations in code, not here."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.importers import robots, scans
from sim2real.policy.importers.draft import Choice, Draft, Keys, Known
from sim2real.policy.importers.gym_terms import usual_observations
from sim2real.policy.importers.lab_terms import (
    UNCLIPPED,
    LabTerm,
    command_keys,
    history_keys,
    observation_keys,
    require_joint_actions,
)
from sim2real.policy.plausible import MOST_TORQUE
from sim2real.resources import DEFAULT_ROBOT
from sim2real.robot.profile import Profile


def recognises(data: Mapping[str, Any]) -> bool:
    return "decimation" in data and "sim" in data


def motor_names(data: Mapping[str, Any]) -> list[str] | None:
    """The SDK's joint order, which unitree_rl_lab adds to the file."""
    return _robot(data).get("joint_sdk_names")


def robot_name(data: Mapping[str, Any]) -> str:
    spawn = _robot(data).get("spawn") or {}
    return robots.name_of(spawn.get("usd_path") or spawn.get("asset_path") or DEFAULT_ROBOT)


def read(data: Mapping[str, Any], known: Known) -> Draft:
    if not (profile := known.profile):
        raise Refusal(
            f"It is for the robot '{robot_name(data)}', and names its joints only by patterns. "
            "Give that robot's profile with --robot; sim2real robot init drafts one."
        )
    period = round(float(data["sim"]["dt"]) * int(data["decimation"]), 9)
    draft = Draft({"period": period} | command_keys(data))
    orders = {
        "PhysX's usual order, level by level": robots.level_by_level(profile),
        "Newton's usual order, limb by limb": robots.limb_by_limb(profile),
    }
    simulation = data["sim"]
    if simulation.get("newton_cfg") or "newton" in str(simulation.get("physics")).lower():
        orders = dict(reversed(orders.items()))
    orders["the order of the robot's description"] = list(profile.joints)
    if typed := known.keys.get("joints"):
        orders = {"": typed}
    options = {label: _keys(data, order, profile, known) for label, order in orders.items()}
    first = next(iter(options.values()))
    if typed or first == _keys(data, next(iter(orders.values()))[::-1], profile, known):
        draft.keys |= first
    else:
        draft.choices.append(Choice("env.yaml does not list the joints", options, True))
    if not data.get("actions"):
        draft.assumptions.append("A direct environment's code may clip or filter its actions.")
        terms = usual_observations({}, len(first["joints"]), known.width)
        draft.choices.append(Choice("A direct environment keeps its terms in code", terms))
    return draft


def _keys(data: Mapping[str, Any], order: Sequence[str], profile: Profile, known: Known) -> Keys:
    """Those that depend on the articulation's order. The joints that it drives come first."""
    robot, actions = _robot(data), [a for a in (data.get("actions") or {}).values() if a]
    require_joint_actions([_kind(action) for action in actions])
    driven = [joint for action in actions or [{}] for joint in _select(action, order)]
    joints = known.keys.get("joints") or [*driven, *(j for j in order if j not in driven)]
    pose = _by_pattern(robot["init_state"]["joint_pos"], joints, 0.0)
    keys: Keys = {"joints": joints, "default_pose": pose} | _gains(robot["actuators"], joints)
    if limits := keys.get("torque_limit"):
        # Isaac Lab's units are SI, so a limit that no motor here nears only stands for none.
        strongest = float(profile.motors.torque.max())
        for joint, limit in limits.items():
            limits[joint] = strongest if float(limit) > MOST_TORQUE * strongest else limit
    if actions:
        keys["action"] = _action(actions, order, pose)
        if len(driven) < len(joints):
            keys["action"]["joints"] = driven
    elif "action_scale" in data:
        keys["action"] = {"scale": data["action_scale"]}

    groups = data.get("observations") or {}
    if group := groups.get("policy") or groups.get("actor"):
        entries = {k: v for k, v in group.items() if isinstance(v, dict) and "func" in v}
        terms = [_term(entry, group, order, joints) for entry in entries.values()]
        if "height_scan" not in known.keys:
            keys |= _scan_keys(data, terms, profile)
        if "observation" not in known.keys:
            keys |= observation_keys(terms)
            if modified := [label for label, entry in entries.items() if entry.get("modifiers")]:
                raise Refusal(
                    f"The observation '{modified[0]}' has modifiers. Give 'observation' in a file "
                    "for --contract, with a term of your own for it; docs/policies.md shows how."
                )
        keys |= history_keys(terms)
    return keys


def _scan_keys(data: Mapping[str, Any], terms: Sequence[LabTerm], profile: Profile) -> Keys:
    own = (term.params for term in terms if term.name == "height_scan")
    grids = [scans.of_isaac_lab(data["scene"], params, profile) for params in own]
    if any(grid != grids[0] for grid in grids):
        raise Refusal("It observes several height scans, and a contract has one grid.")
    return {"height_scan": grids[0]} if grids else {}


def _robot(data: Mapping[str, Any]) -> Any:
    return data.get("robot") or data["scene"]["robot"]


def _kind(action: Mapping[str, Any]) -> str:
    return str(action["class_type"]).rpartition(":")[2]


def _action(actions: Sequence[Mapping[str, Any]], order: Sequence[str], pose: Keys) -> Keys:
    scale, ranges, wheels = dict.fromkeys(order, 0.0), dict.fromkeys(order, UNCLIPPED), []
    for action in actions:
        own = _select(action, order)
        scale |= _by_pattern(action["scale"], own, 1.0)
        ranges |= _by_pattern(action.get("clip") or UNCLIPPED, own, UNCLIPPED)
        offset = _by_pattern(action.get("offset") or 0.0, own, 0.0)
        if _kind(action) == "JointVelocityAction":
            wheels += own
        elif not action.get("use_default_offset", True) and offset != {j: pose[j] for j in own}:
            raise Refusal(
                "Its actions are not offset from the default pose (use_default_offset is false). "
                "Write the whole contract yourself; docs/policies.md has each key."
            )
    clipped = {"target_range": ranges} if any(action.get("clip") for action in actions) else {}
    return {"scale": scale, "velocity_joints": wheels} | clipped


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


def _term(
    entry: Mapping[str, Any], group: Mapping[str, Any], order: Sequence[str], joints: Sequence[str]
) -> LabTerm:
    function, params = entry["func"].rpartition(":")[2], entry.get("params") or {}
    history, scale = group.get("history_length"), entry.get("scale")
    own = _select(params.get("asset_cfg") or {}, order) if function.startswith("joint_") else joints
    if function == "joint_pos_rel_without_wheel":  # robot_lab's
        wheels = _select(params["wheel_asset_cfg"], order)
        function, scale = "joint_pos_rel", np.where(np.isin(own, wheels), 0, scale or 1).tolist()
    if function == "height_scan":
        params = {"offset": scans.OFFSET} | params
    return LabTerm(
        "joint_position" if function == "joint_pos" else function,
        scale,
        entry.get("clip"),
        entry.get("history_length") if history is None else history,
        params,
        () if own == joints else own,
    )
