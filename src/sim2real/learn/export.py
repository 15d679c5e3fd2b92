"""An actor as one ONNX file, with its normalizer and its contract inside."""

import numpy as np
import numpy.typing as npt
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from tensordict import TensorDict

from sim2real import __version__
from sim2real.errors import Refusal
from sim2real.learn.networks import MirroredLinear, Model
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.network import Network

OPSET, IR_VERSION = 13, 7  # old enough for every ONNX Runtime that the robot may have
TOLERANCE = 1e-5


def export(actor: Model, contract: Contract, inputs: npt.NDArray[np.float32]) -> bytes:
    """The serialized model, once ONNX Runtime has matched torch on these (samples, size) inputs."""
    model = _model(actor)
    helper.set_model_props(model, {METADATA_KEY: contract.to_json()})
    onnx.checker.check_model(model)
    content: bytes = model.SerializeToString()

    network = Network(content, "The exported policy")
    theirs = np.concatenate([network(row[None]) for row in inputs])
    with torch.no_grad():
        ours = actor(TensorDict({"actor": torch.from_numpy(inputs)}, [len(inputs)])).numpy()
    if not (difference := np.abs(theirs - ours).max()) <= TOLERANCE:
        raise Refusal(
            f"The exported policy differs from the trained one by {difference:.1e}, over the limit "
            f"of {TOLERANCE:g}. Its weights may have blown up: lower ppo.kl and train again."
        )
    return content


def _model(actor: Model) -> onnx.ModelProto:
    """Built directly, since tracing would keep the mirror's arithmetic in the graph."""
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def constant(values: torch.Tensor) -> str:
        constants.append(numpy_helper.from_array(values.detach().numpy(), f"w{len(constants)}"))
        return constants[-1].name

    def node(operator: str, *inputs: str) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"x{len(nodes)}"]))
        return nodes[-1].output[0]

    normalizer = actor.obs_normalizer
    x = node("Sub", "observation", constant(normalizer.mean))
    x = node("Div", x, constant(normalizer.std + normalizer.eps))
    for layer in actor.mlp:
        if isinstance(layer, MirroredLinear):
            weight, bias = layer.tied()
            x = node("Gemm", x, constant(weight.T), constant(bias))
        else:
            x = node("Mul", x, node("Sigmoid", x))
    nodes[-1].output[0] = "action"
    graph = helper.make_graph(
        nodes,
        "policy",
        [
            helper.make_tensor_value_info(
                "observation", TensorProto.FLOAT, ["robots", actor.obs_dim]
            )
        ],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, ["robots", len(bias)])],
        constants,
    )
    return helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="sim2real",
        producer_version=__version__,
    )
