"""unitree_rl_gym's configs in deploy/. They name no joints and no terms."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from sim2real.policy.importers import robots
from sim2real.policy.importers.draft import Choice, Draft, Known
from sim2real.policy.importers.gym_terms import is_stock, usual_observations

FOLDERS = ("deploy_real/configs", "deploy_mujoco/configs")

_MOTORS: dict[str | None, tuple[str, ...]] = {"g1": robots.G1_MOTORS}  # Its configs name no joints.


def recognises(data: Mapping[str, Any]) -> bool:
    return "default_angles" in data and "kps" in data


def nearness(data: Mapping[str, Any], model: Path) -> int:
    """2 if its `policy_path` ends as the model's path does, and 1 if only its folder does."""
    own = PurePosixPath(str(data.get("policy_path")))
    return (own.parent.name == model.parent.name) * (1 + (own.name == model.name))


def robot_name(data: Mapping[str, Any]) -> str | None:
    model, policy = (
        PurePosixPath(str(data.get(key))).parent for key in ("xml_path", "policy_path")
    )
    if model.name:
        return robots.name_of(model.name)
    return policy.name if policy.parent.name == "pre_train" else None


def read(data: Mapping[str, Any], known: Known) -> Draft:
    period = data.get("control_dt") or data["simulation_dt"] * data["control_decimation"]
    count = len(data["default_angles"])
    draft = Draft(
        {
            "period": round(period, 9),
            "default_pose": data["default_angles"],
            "kp": data["kps"],
            "kd": data["kds"],
            "action": {"scale": data["action_scale"]},
            "goal": {"limit": data.get("max_cmd")},
        }
    )
    motors = _MOTORS.get(robot_name(data), ())
    own = known.profile.joints if known.profile else motors[:count]
    if known.profile and len(own) != count:
        own = tuple(robots.leg_joints(known.profile))
    if listed := data.get("model_joint_names") or data.get("joint_names"):  # as forks add them
        draft.keys["joints"] = listed
    elif len(own) == count:
        options = {"as the robot's description lists them": {"joints": list(own)}}
        if known.profile and (
            by_name := [j for j in robots.limb_by_limb(known.profile) if j in own]
        ):
            options["limb by limb, in the order of the alphabet"] = {"joints": by_name}
        draft.choices.append(Choice("unitree_rl_gym's config names no joints", options, True))
    if motors and "arm_waist_joint2motor_idx" in data:
        columns = (data[f"arm_waist_{key}"] for key in ("joint2motor_idx", "target", "kps", "kds"))
        for motor, pose, kp, kd in zip(*columns, strict=True):
            draft.held[motors[motor]] = pose, kp, kd

    scales = {
        "linear_velocity": data.get("lin_vel_scale", 2.0),
        "angular_velocity": data["ang_vel_scale"],
        "goal": data["cmd_scale"],
        "joint_offset": data["dof_pos_scale"],
        "joint_velocity": data["dof_vel_scale"],
    }
    options = usual_observations(scales, count, known.width or data["num_obs"])
    gap = "unitree_rl_gym keeps its terms, and their clock of 0.8 s, in code"
    draft.choices.append(Choice(gap, options, is_stock(options)))
    return draft
