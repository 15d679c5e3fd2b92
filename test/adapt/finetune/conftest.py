import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from sim2real import Policy
from sim2real.bags.log import read_log
from sim2real.evaluate.recording import record
from sim2real.policy.contract import Contract
from sim2real.policy.exploration import Exploration
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin


@pytest.fixture(scope="session")
def bag(go2, tmp_path_factory):
    """8 s of the shipped policy's walk with 3 kg on its back, and with exploration."""
    folder = tmp_path_factory.mktemp("finetune") / "walk"
    own = Twin.of(go2, {"payload": 3, "delay": 0.01}).parameters
    loop = ControlLoop(SimulatedRobot(find_engine("mujoco"), go2, own), Policy.load("go2_walk"))
    loop.sequence.explore = Exploration(0.05, 12, 0.02, seed=0)
    with record(loop, folder):
        loop.start()
        for step in range(1600):
            loop.step((0.6, 0, 0.3) if step < 900 else (-0.4, 0.2, 0))
    return folder


@pytest.fixture(scope="session")
def log(bag):
    return read_log(bag)


@pytest.fixture
def make_policy(go2):
    """A policy with 24 inputs and the joints in reverse, from ONNX nodes that read x and give y."""

    def make(nodes, constants, opset=17, shape=(1, 24), extra=(), **keys):
        def value(name, size):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, size)

        graph = helper.make_graph(
            nodes,
            "policy",
            [value("x", shape), *(value(f"{name}_in", (1, 12)) for name in extra)],
            [value("y", None), *(value(f"{name}_out", (1, 12)) for name in extra)],
            [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()],
        )
        model = helper.make_model(
            graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)]
        )
        data = {
            "robot": "go2",
            "period": 0.02,
            "joints": go2.joints[::-1],
            "default_pose": go2.keys.poses.stand[::-1].tolist(),
            "kp": list(range(30, 42)),
            "kd": 1,
            "observation": ["joint_offset", "last_action"],
            "action": {"scale": {"*": 0.25, "*_hip_joint": 0.125}},
        }
        return Policy(model.SerializeToString(), "theirs.onnx", Contract.parse(data | keys, "test"))

    return make


@pytest.fixture
def make_imported(make_policy):
    """A small network as another tool exports one."""

    def make(inputs=24, **keys):
        random = np.random.default_rng(0)
        shapes = {"a": (32, inputs), "b": (32,), "c": (12, 32)}
        constants = {n: random.normal(0, 0.1, s).astype(np.float32) for n, s in shapes.items()}
        nodes = [
            helper.make_node("Gemm", ["x", "a", "b"], ["h"], transB=1),
            helper.make_node("Elu", ["h"], ["e"]),
            helper.make_node("Gemm", ["e", "c"], ["y"], transB=1),
        ]
        return make_policy(nodes, constants, shape=(1, inputs), **keys)

    return make
