"""The metadata that holosoma embeds in an ONNX export. Older ones lack the experiment's config."""

import json
from collections.abc import Mapping
from typing import Any

from sim2real.errors import Refusal
from sim2real.policy.importers import robots
from sim2real.policy.importers.draft import Choice, Draft, Keys, Known
from sim2real.policy.importers.lab_terms import goal_keys, require_known

_IDLE = 0.01  # Below this goal, both feet's phases are π.
_TERMS: dict[str, Keys] = {
    "actions": {"term": "last_action"},
    "base_ang_vel": {"term": "angular_velocity"},
    "base_lin_vel": {"term": "linear_velocity"},
    "command_ang_vel": {"term": "goal", "axes": [2]},
    "command_lin_vel": {"term": "goal", "axes": [0, 1]},
    "cos_phase": {"term": "gait_wave", "offsets": [0.25, 0.75], "idle_value": -1},
    "dof_pos": {"term": "joint_offset"},
    "dof_vel": {"term": "joint_velocity"},
    "projected_gravity": {"term": "projected_gravity"},
    "sin_phase": {"term": "gait_wave", "offsets": [0, 0.5]},
}
# From its presets for locomotion.
_SCALES = {
    "the G1's scales": {"base_ang_vel": 0.25, "dof_vel": 0.05},
    "the T1's scales": {"dof_vel": 0.1},
}
_G1_POSE = {
    "*": 0,
    "*_hip_pitch_joint": -0.312,
    "*_knee_joint": 0.669,
    "*_ankle_pitch_joint": -0.363,
    "*_shoulder_pitch_joint": 0.2,
    "left_shoulder_roll_joint": 0.2,
    "right_shoulder_roll_joint": -0.2,
    "*_elbow_joint": 0.6,
}


def recognises(metadata: Mapping[str, str]) -> bool:
    return all(key in metadata for key in ("dof_names", "kp", "kd"))


def read(metadata: Mapping[str, str], known: Known) -> Draft:
    joints, kp, kd = (json.loads(metadata[key]) for key in ("dof_names", "kp", "kd"))
    draft = Draft({"joints": joints, "kp": kp, "kd": kd})
    if ranges := json.loads(metadata.get("command_ranges", "null")):
        draft.keys |= goal_keys(ranges)
    if "experiment_config" in metadata:
        draft.keys |= _experiment(json.loads(metadata["experiment_config"]), draft.keys, known)
        return draft

    is_g1, options = set(joints) == set(robots.G1_MOTORS), {}
    pose: Keys = {"default_pose": _G1_POSE} if is_g1 else {}
    for label, own in _SCALES.items():
        scales = {name: own.get(name, 1.0) for name in _TERMS if name != "base_lin_vel"}
        options[f"its presets at 50 Hz, with a clock of 1 s and {label}"] = pose | {
            "period": 0.02,
            "action": {"scale": 0.25, "clip": 100},
            "observation": _observation(scales, 1.0),
        }
    draft.choices.append(Choice("This holosoma export holds no experiment_config", options, is_g1))
    return draft


def _experiment(config: Mapping[str, Any], keys: Keys, known: Known) -> Keys:
    control, simulation = config["robot"]["control"], config["simulator"]["config"]["sim"]
    if control["control_type"] != "P":
        raise Refusal(f"Its control_type is '{control['control_type']}'. Only 'P' can be imported.")
    scale = control["action_scale"]
    if control.get("action_scales_by_effort_limit_over_p_gain"):
        pairs = zip(config["robot"]["dof_effort_limit_list"], keys["kp"], strict=True)
        scale = [scale * effort / kp if kp else 0.0 for effort, kp in pairs]
    group = config["observation"]["groups"]["actor_obs"]
    found = {
        "period": round(simulation["control_decimation"] / simulation["fps"], 9),
        "default_pose": config["robot"]["init_state"]["default_joint_angles"],
        "action": {
            "scale": scale,
            "clip": (control["clip_actions"] and control["action_clip_value"]) or None,
        },
        "history": {"length": group["history_length"], "layout": "terms", "order": "oldest_first"},
    }
    if "observation" not in known.keys:
        gait = config["command"]["setup_terms"].get("locomotion_gait", {}).get("params", {})
        scales = {name: term["scale"] for name, term in group["terms"].items()}
        clip = config["observation"].get("clip_observations")
        found["observation"] = _observation(scales, gait.get("gait_period", 1.0), clip)
    return found


def _observation(scales: Mapping[str, Any], cycle: float, clip: float | None = 100) -> list[Keys]:
    """It joins the terms in the order of the alphabet."""
    terms = []
    for name in sorted(scales):
        if name not in _TERMS:
            require_known(name)
        clock = {"frequency": 1 / cycle, "idle_below": _IDLE} if name.endswith("_phase") else {}
        terms.append(
            _TERMS.get(name, {"term": name}) | {"scale": scales[name], "clip": clip} | clock
        )
    return terms
