"""Networks small enough to work by hand, and contracts for them."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sim2real import Policy
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.observation import Observer

TWO_JOINTS = {
    "robot": "arm",
    "period": 0.02,
    "joints": ["a", "b"],
    "default_pose": [0.5, -1.0],
    "kp": 20,
    "kd": 0.5,
    "observation": ["joint_offset"],
    "action": {"scale": 0.25},
}


def contract(**keys):
    return Contract.parse(TWO_JOINTS | keys, "the contract")


def model(nodes, inputs, outputs, constants=None, metadata=None):
    """`inputs` and `outputs` map names to shapes."""

    def tensors(shapes):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    weights = [numpy_helper.from_array(np.float32(v), n) for n, v in (constants or {}).items()]
    graph = helper.make_graph(
        [helper.make_node(*node) for node in nodes], "g", tensors(inputs), tensors(outputs), weights
    )
    made = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(made, metadata or {})
    return made


def linear(weights, metadata=None):
    """action = observation @ weights."""
    inputs, outputs = np.shape(weights)
    nodes = [("MatMul", ["obs", "w"], ["actions"])]
    return model(nodes, {"obs": [1, inputs]}, {"actions": [1, outputs]}, {"w": weights}, metadata)


def policy(network, rules):
    helper.set_model_props(network, {METADATA_KEY: rules.to_json()})
    return Policy(network.SerializeToString(), "tiny.onnx")


def constant(profile, output, **keys):
    """A statue whose network always gives this output."""
    nodes = [("MatMul", ["obs", "w"], ["zeros"]), ("Add", ["zeros", "output"], ["actions"])]
    constants = {"w": np.zeros((3, len(output))), "output": output}
    network = model(nodes, {"obs": [1, 3]}, {"actions": [1, len(output)]}, constants)
    return policy(network, statue(profile, **keys).contract)


def scanning(profile):
    """A statue whose knees give a little to the ground's mean height."""
    grid = {"x": [-0.2, 0.2, 0.6], "y": [-0.1, 0.1]}
    keys = {"height_scan": grid, "observation": [{"term": "height_scan", "offset": 0.3}]}
    rules = contract(**statue(profile).contract.to_data() | keys)
    return policy(linear(np.tile([0, 0, 0.1] * 4, (6, 1))), rules)


def statue(profile, **keys):
    """A policy that holds the standing pose whatever the goal."""
    own = {
        "robot": profile.name,
        "joints": list(profile.joints),
        "default_pose": profile.keys.poses.stand.tolist(),
        "kp": 60,
        "kd": 2,
        "observation": ["goal"],
    }
    return policy(linear(np.zeros((3, len(profile.joints)))), contract(**own | keys))


def navigator(output, observation=("goal_bearing",), **keys):
    """A policy that navigates, and always asks for this velocity."""
    own = {
        "robot": "go2",
        "period": 0.1,
        "joints": ["x", "y", "yaw"],
        "default_pose": 0,
        "kp": 0,
        "observation": observation,
        "depth_rays": {"count": 8},
        "action": {"scale": 1, "velocity_joints": ["x", "y", "yaw"]},
        "goal": {"kind": "navigation"},
    }
    size = Observer(rules := contract(**own | keys)).size
    nodes = [("MatMul", ["obs", "w"], ["zeros"]), ("Add", ["zeros", "output"], ["actions"])]
    constants = {"w": np.zeros((size, 3)), "output": output}
    return policy(model(nodes, {"obs": [1, size]}, {"actions": [1, 3]}, constants), rules)
