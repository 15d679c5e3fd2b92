"""rl_sar's config.yaml, over the base.yaml of its robot.

`joint_mapping[i]` is the place in `joint_names` of the policy's joint i. Values follow the policy.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.importers.draft import Choice, Draft, Keys, Known
from sim2real.policy.importers.lab_terms import require_known

_TERMS = {  # with the key of each one's scale
    "lin_vel": ("linear_velocity", "lin_vel_scale"),
    **dict.fromkeys(
        ("ang_vel", "ang_vel_body", "ang_vel_world"), ("angular_velocity", "ang_vel_scale")
    ),
    "gravity_vec": ("projected_gravity", None),
    "commands": ("goal", "commands_scale"),
    "dof_pos": ("joint_offset", "dof_pos_scale"),
    "dof_vel": ("joint_velocity", "dof_vel_scale"),
    "actions": ("last_action", None),
}
_OF_MOTION = {
    "whole_body_tracking/motion_command": ("motion_position", "motion_velocity"),
    "whole_body_tracking/motion_anchor_ori_b": ("motion_orientation",),
}


def recognises(data: Mapping[str, Any]) -> bool:
    return len(data) == 1 and all(isinstance(v, dict) and "num_of_dofs" in v for v in data.values())


def is_base(data: Mapping[str, Any]) -> bool:
    return recognises(data) and "rl_kp" not in next(iter(data.values()))


def joined(config: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    return {key: next(iter(base.values())) | own for key, own in config.items()}


def robot_name(data: Mapping[str, Any]) -> str:
    """The one key is ROBOT/POLICY, or in earlier releases ROBOT_SIMULATOR."""
    name = str(next(iter(data))).partition("/")[0]
    return name.removesuffix("_isaacgym").removesuffix("_isaacsim")


def read(data: Mapping[str, Any], known: Known) -> Draft:
    (own,) = data.values()
    if "decimation" not in own:
        raise Refusal("It needs its robot's base.yaml. Put that in the folder above it.")
    names = own.get("joint_names") or [
        name.replace("_controller", "_joint") for name in own["joint_controller_names"]
    ]
    joints = [names[i] for i in own.get("joint_mapping") or range(own["num_of_dofs"])]
    wheels = own.get("wheel_indices") or []
    draft = Draft(
        {
            "period": round(own["dt"] * own["decimation"], 9),
            "joints": joints,
            "default_pose": own["default_dof_pos"],
            "kp": own["rl_kp"],
            "kd": own["rl_kd"],
            "torque_limit": own.get("torque_limits"),
            "action": {
                "scale": own["action_scale"],
                "velocity_joints": [joints[i] for i in wheels],
            },
        }
    )
    _read_clip(own, draft)
    if "observation" not in known.keys:
        terms = (term for name in own["observations"] for term in _OF_MOTION.get(name, (name,)))
        draft.keys["observation"] = [_term(name, own, len(joints)) for name in terms]
    if _OF_MOTION.keys() & set(own["observations"]):
        _read_motion(own, names, draft)
    _read_history(own, draft)
    return draft


def _term(name: str, own: Mapping[str, Any], joints: int) -> Keys:
    if name not in _TERMS:
        require_known(name)
    term, key = _TERMS.get(name, (name, None))
    scale = own[key] if key else 1.0
    if name == "dof_pos" and (wheels := own.get("wheel_indices")):
        scale = [0.0 if i in wheels else scale for i in range(joints)]
    return {"term": term, "scale": scale, "clip": own.get("clip_obs")}


def _read_motion(own: Mapping[str, Any], names: list[str], draft: Draft) -> None:
    rate = round(1 / draft.keys["period"], 6)
    anchor = dict(zip((names[i] for i in own["waist_joint_indices"]), "zxy", strict=True))
    draft.keys["motion"] = {"file": own["motion_file"], "rate": rate, "joints": names}
    draft.keys["motion"]["anchor"], draft.keys["goal"] = anchor, {"kind": "motion"}
    draft.assumptions.append(
        f"rl_sar plays a frame of the motion at each step, so at {rate:g} Hz. For another rate, "
        "give motion: {rate: N} in a file for --contract."
    )


def _read_clip(own: Mapping[str, Any], draft: Draft) -> None:
    low, high = (
        np.array(own.get(f"clip_actions_{end}") or [], float) for end in ("lower", "upper")
    )
    if not (low.size and high.size):
        return
    action = draft.keys["action"]
    action["clip"] = float(np.abs([low, high]).max())
    if np.ptp(np.abs([low, high])):
        ends = np.array([low, high]) * action["scale"] + own["default_dof_pos"]
        action["target_range"] = np.sort(ends.T).tolist()
        draft.assumptions.append(
            "Its uneven action clips bound the targets. last_action is clipped to the widest."
        )


def _read_history(own: Mapping[str, Any], draft: Draft) -> None:
    ages = own.get("observations_history") or [0]
    if ages not in (list(range(len(ages))), list(range(len(ages)))[::-1]):
        raise Refusal(f"Its history skips frames ({ages}), which a contract cannot.")
    priority = own.get("observations_history_priority")
    orders = ["newest_first", "oldest_first"][:: -1 if ages[0] else 1]
    draft.keys["history"] = {
        "length": len(ages),
        "layout": "terms" if priority == "term" else "frames",
    }
    if priority or len(ages) == 1:
        draft.keys["history"]["order"] = orders[0]
    else:
        options = {order: {"history": {"order": order}} for order in orders}
        gap = "Releases of rl_sar have read observations_history in either order"
        draft.choices.append(Choice(gap, options))
