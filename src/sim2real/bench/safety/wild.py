"""Policies that have gone wild, and the torque that the emulated motors apply under them."""

import dataclasses
import json
import tempfile
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sim2real import schema
from sim2real.bench.safety.rig import Rig
from sim2real.nodes.options import Options
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile

KINDS = ("noise", "steps")
POWER = 0.5
NOISE = 1.0  # rad
FULL_SCALE = 0.49  # of a joint's range, either way. Past the stops, a hazard would end it.
STICKINESS = 1.3  # standard deviations: a step lasts ten policy periods on average


def wild_policy(kind: str, like: Policy, profile: Profile) -> bytes:
    """An ONNX policy with the joints, gains and period of another."""
    own, joints = like.contract, len(like.joint_names)
    steps, order = kind == "steps", own.positions_in(profile.joints)
    lower, upper = profile.allowed.lower[order], profile.allowed.upper[order]
    size = FULL_SCALE * (upper - lower) if steps else NOISE
    middle = (lower + upper) / 2 - own.default_pose if steps else 0.0
    contract = {
        "robot": own.robot,
        "period": own.period,
        "joints": list(own.joints),
        "default_pose": own.default_pose.tolist(),
        "kp": own.kp.tolist(),
        "kd": own.kd.tolist(),
        "observation": [{"term": "last_action"}],
        "action": {"scale": 1.0},
    }
    constants = {"memory": STICKINESS / size if steps else 0.0, "size": size, "middle": middle}
    graph = helper.make_graph(
        [
            helper.make_node("RandomNormalLike", ["last"], ["noise"], seed=1.0),
            helper.make_node("Sub", ["last", "middle"], ["off"]),
            helper.make_node("Mul", ["off", "memory"], ["kept"]),
            helper.make_node("Add", ["kept", "noise"], ["sum"]),
            helper.make_node("Sign" if steps else "Identity", ["sum"], ["unit"]),
            helper.make_node("Mul", ["unit", "size"], ["swing"]),
            helper.make_node("Add", ["swing", "middle"], ["action"]),
        ],
        kind,
        [helper.make_tensor_value_info("last", TensorProto.FLOAT, [1, joints])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, joints])],
        initializer=[
            numpy_helper.from_array(np.array(value, np.float32), name)
            for name, value in constants.items()
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"sim2real.contract": Contract.parse(contract, kind).to_json()})
    return bytes(model.SerializeToString())


def peak_torque(kind: str, options: Options, field_robot: int | None, seconds: float) -> float:
    """As a share of a limit of half the motor's own, from arming until the robot lies damped."""
    profile = Profile.load(options.robot)
    keys = schema.parse_yaml(profile.yaml_text, options.robot)
    # Tilt would end the trial in half a second, and the limit is to hold without that help.
    keys["hazards"] = keys.get("hazards", {}) | {"tilt_degrees": 180, "tracking": {"window": 5}}
    keys["urdf"] = "robot.urdf"
    with tempfile.TemporaryDirectory() as scratch:
        robot, policy = Path(scratch, "robot.yaml"), Path(scratch, "wild.onnx")
        robot.write_text(json.dumps(keys))
        robot.with_suffix(".urdf").write_text(profile.urdf_text)
        like = Policy.load(options.policy or f"{profile.name}_walk")
        policy.write_bytes(wild_policy(kind, like, profile))
        wild = dataclasses.replace(options, robot=str(robot), policy=str(policy), power=POWER)
        with Rig(wild, field_robot) as rig:
            rig.keep_time()
            rig.arm()
            rig.peak_torque[:] = 0
            rig.require(rig.walk(), f"the {kind} policy")
            rig.pause(seconds)
            rig.insist("safety/stop")
            rig.pause(1.0)
            return float((rig.peak_torque / (POWER * profile.allowed.torque)).max())
