"""A checkpoint, and what its dataset says of it, as a policy."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from sim2real.errors import Refusal
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.importers.lerobot.act import act_model
from sim2real.policy.importers.lerobot.checkpoint import (
    ACTION,
    ENVIRONMENT,
    STATE,
    Checkpoint,
)
from sim2real.policy.importers.lerobot.normalization import Normalization
from sim2real.policy.plausible import require_plausible
from sim2real.policy.runner import MAX_BYTES, Policy
from sim2real.robot.lerobot_units import Conversion, camera_name
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Image, RobotState

NEAR = 0.1  # rad from the standing pose, within which a policy simply starts from that
SLOWER = 1.25  # an inference beside the nodes, than one alone


@dataclass(frozen=True)
class Setup:
    """What a checkpoint does not say about itself. Arrays are in the profile's order."""

    profile: Profile
    fps: float
    conversion: Conversion
    states: list[int]  # where each of the profile's joints is in the network's input
    actions: list[int]  # and in its output
    start: Array | None = None  # (joints,) rad, where the demonstrations begin
    task: Mapping[str, Any] = field(default_factory=dict)  # the contract's keys for simulating it
    sees_goal: bool = False  # whether the environment state is that task's goal
    provenance: Mapping[str, Any] = field(default_factory=dict)


def camera_names(checkpoint: Checkpoint, normalization: Normalization) -> dict[str, str]:
    """As its dataset has them, by the network's keys."""
    renamed = normalization.renamed
    names = {key: camera_name(renamed.get(key, key)) for key in checkpoint.config.cameras}
    if len(set(names.values())) < len(names):
        raise Refusal(f"Two cameras of {checkpoint.path} would have one name. Rename one of them.")
    return names


def convert(checkpoint: Checkpoint, normalization: Normalization, setup: Setup) -> Policy:
    """Its `chunk.delay` is what an inference takes on this computer."""
    source, cameras = str(checkpoint.path), camera_names(checkpoint, normalization)
    _require_sizes(checkpoint, setup)
    keys = _keys(checkpoint, setup, cameras)
    contract = Contract.parse(keys, source)
    contract.require_fit(setup.profile, source)
    require_plausible(contract, setup.profile, source)
    model = act_model(checkpoint, normalization.scalings, cameras)
    if model.ByteSize() > MAX_BYTES:
        raise Refusal(f"{source} is larger than a policy may be. Train a smaller network.")
    steps = math.ceil(
        SLOWER * _timed(Policy(model.SerializeToString(), source, contract)) * setup.fps
    )
    delay = math.floor(1000 * steps / setup.fps) / 1000
    keys["chunk"] |= {"delay": delay, "timeout": min(max(5, math.ceil(5 * delay)), 60)}
    onnx.helper.set_model_props(model, {METADATA_KEY: Contract.parse(keys, source).to_json()})
    return Policy(model.SerializeToString(), source)


def _require_sizes(checkpoint: Checkpoint, setup: Setup) -> None:
    config, profile = checkpoint.config, setup.profile
    for key, feature in (config.input_features | config.output_features).items():
        if key in (STATE, ACTION) and feature.shape != (len(profile.joints),):
            raise Refusal(
                f"{checkpoint.path} has {feature.shape[0]} values in {key}, and '{profile.name}' "
                f"has {len(profile.joints)} joints. Give the robot that it was trained on."
            )
        if key == ENVIRONMENT and not (setup.sees_goal and feature.shape == (3,)):
            raise Refusal(
                f"{checkpoint.path} reads {key}, which a robot does not sense. If that is the "
                "goal in a dataset that sim2real wrote, give it with --dataset."
            )


def _keys(checkpoint: Checkpoint, setup: Setup, cameras: Mapping[str, str]) -> dict[str, Any]:
    """The contract converts the units, so that a wrong one is mended without the network."""
    config, profile, conversion = checkpoint.config, setup.profile, setup.conversion
    order = np.argsort(setup.states)
    joints, driven = (
        [profile.joints[j] for j in np.argsort(o)] for o in (setup.states, setup.actions)
    )
    gains = profile.servo if profile.has_servos else profile.keys.standing
    sensed = {"term": "joint_offset", "scale": (1 / conversion.scale[order]).tolist()}
    keys = {
        "robot": profile.name,
        "period": 1 / setup.fps,
        "joints": joints,
        "default_pose": conversion.offset[order].tolist(),
        "kp": gains.kp[order].tolist(),
        "kd": gains.kd[order].tolist(),
        "observation": [sensed, *["goal"] * (ENVIRONMENT in config.input_features)],
        "cameras": {cameras[key]: {"size": [w, h]} for key, (_, h, w) in config.cameras.items()},
        "chunk": {"length": config.chunk_size, "every": config.n_action_steps},
        "action": {"scale": conversion.scale[order].tolist()}
        | ({"joints": driven} if driven != joints else {}),
        "goal": {"kind": "demonstrated"},
        "provenance": {
            "imported_from": "LeRobot's ACT",
            "units": conversion.units,
            **setup.provenance,
        },
        **setup.task,
    }
    if setup.start is not None:
        allowed, margin = profile.allowed, profile.stop_margin
        start = np.clip(setup.start, allowed.lower + margin, allowed.upper - margin)
        if (np.abs(start - profile.keys.poses.stand) > NEAR * profile.lever).any():
            keys["start_pose"] = start[order].round(4).tolist()
    return keys


def _timed(policy: Policy) -> float:
    """The s of this thread that one inference takes, once it is warm."""
    cameras, pose = policy.contract.cameras, policy.default_pose
    grey = {n: Image(0, np.full((*c.shape[1:], 3), 128, np.uint8)) for n, c in cameras.items()}
    state, seconds = RobotState(pose, 0 * pose, images=grey), []
    for _ in range(2):
        began = time.thread_time()
        try:
            targets = policy.predict(state)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise Refusal(
                f"The weights of {policy.source} do not fit its config.json, so it does not run."
            ) from error
        seconds.append(time.thread_time() - began)
    if not np.isfinite(targets).all():
        raise Refusal(f"{policy.source} gives actions that are not finite. Import an earlier one.")
    return min(seconds)
