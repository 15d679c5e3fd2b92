"""unitree_rl_lab's params/deploy.yaml.

`joint_ids_map[i]` is the motor of the policy's joint i. Gains follow the motors, and all else the
policy.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sim2real.errors import Refusal
from sim2real.policy.importers.draft import Draft
from sim2real.policy.importers.lab_terms import LabTerm, goal_keys, history_keys, observation_keys

QUADRUPED_MOTORS = tuple(
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
)
"""The order of the motors in Unitree's SDK."""
_SWITCHES = ("scale_first", "use_gym_history")


def recognises(data: Mapping[str, Any]) -> bool:
    return "joint_ids_map" in data


def read(data: Mapping[str, Any], given: Mapping[str, Any], motors: Sequence[str] | None) -> Draft:
    """`given` holds the keys that are settled already, and `motors` the SDK's joint names."""
    ids = data["joint_ids_map"]
    if list(data["actions"]) != ["JointPositionAction"]:
        raise Refusal(
            f"Its actions are {', '.join(data['actions'])}. Only a policy with one "
            "JointPositionAction can be imported."
        )
    action = data["actions"]["JointPositionAction"]
    offset, pose = action.get("offset"), data["default_joint_pos"]
    if isinstance(offset, list) and offset != pose and "default_pose" not in given:
        raise Refusal(
            "Its actions are offset from another pose than default_joint_pos, and a contract has "
            "one pose for both. Give 'default_pose' in a file for --contract."
        )
    draft = Draft(
        {
            "period": data["step_dt"],
            "default_pose": pose,
            "kp": [data["stiffness"][i] for i in ids],
            "kd": [data["damping"][i] for i in ids],
            "action": {"scale": action["scale"], "target_range": action.get("clip")},
        }
    )
    if motors is None and len(ids) == len(QUADRUPED_MOTORS) and "joints" not in given:
        motors = QUADRUPED_MOTORS
        draft.assumptions.append("The motors are numbered as on Unitree's quadrupeds.")
    if motors is not None:
        draft.keys["joints"] = [motors[i] for i in ids]

    observations = data["observations"]
    terms = [
        LabTerm(name, t.get("scale"), t.get("clip"), t.get("history_length"), t.get("params") or {})
        for name, t in observations.items()
        if name not in _SWITCHES
    ]
    if "observation" not in given:
        draft.keys |= observation_keys(terms, bool(observations.get("scale_first")))
    draft.keys |= history_keys(terms)
    if observations.get("use_gym_history"):
        draft.keys["history"]["layout"] = "frames"
    if command := (data.get("commands") or {}).get("base_velocity"):
        draft.keys |= goal_keys(command["ranges"])
    return draft
