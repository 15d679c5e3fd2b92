"""A torch module as one ONNX file, with its normalizer and its contract inside."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import onnx
import torch
from torch import Tensor, nn

from sim2real import __version__
from sim2real.errors import Refusal
from sim2real.learn.networks import frozen
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.network import IMAGE_INPUT, Network

OPSET = 13  # With it goes IR version 7: old enough for every ONNX Runtime that a robot may have.
TOLERANCE, LARGEST = 1e-5, 10  # for actions up to 1, and in proportion for those up to so much

Samples = npt.NDArray[np.float32]


class _Deployed(nn.Module):
    def __init__(self, actor: nn.Module):
        super().__init__()
        self.actor = actor

    def forward(self, observation: Tensor) -> Tensor:
        return self.actor({"actor": observation})


def export(
    actor: nn.Module,
    contract: Contract,
    inputs: Samples,
    device: str = "cpu",
    tolerance: float = TOLERANCE,
) -> bytes:
    """`export_network` for an actor that takes groups of observations, and reads "actor" alone."""
    return export_network(_Deployed(actor), contract, [inputs], device, tolerance)


def export_network(
    network: nn.Module,
    contract: Contract,
    inputs: Sequence[Samples],
    device: str = "cpu",
    tolerance: float = TOLERANCE,
) -> bytes:
    """The policy's file, once ONNX Runtime has matched torch on `inputs`.

    These are the arguments of `forward`: (samples, size) observations, and perhaps
    (samples, channels, height, width) images. Plain weights keep their torch names in the file.
    """
    arguments = tuple(torch.from_numpy(values).to(device) for values in inputs)
    with frozen(network):  # or the file would hold the arithmetic that ties mirrored weights
        ours = network(*arguments).cpu().numpy()
        model = _traced(network, arguments)
    model.producer_name, model.producer_version = "sim2real", __version__
    onnx.helper.set_model_props(model, {METADATA_KEY: contract.to_json()})
    onnx.checker.check_model(model)
    content: bytes = model.SerializeToString()

    deployed = Network(content, "The exported policy")
    samples = zip(*(values[:, None] for values in inputs), strict=True)
    theirs = np.concatenate(
        [deployed(one, {"": seen[0]} if seen else {}) for one, *seen in samples]
    )
    tolerance *= float(np.clip(np.abs(ours).max(), 1, LARGEST))  # float32 rounds by a share
    if not (difference := np.abs(theirs - ours).max()) <= tolerance:
        raise Refusal(
            f"The exported policy differs from the trained one by {difference:.1e}, over the limit "
            f"of {tolerance:g}. Its weights may have blown up: lower ppo.kl and train again."
        )
    return content


def _traced(network: nn.Module, arguments: tuple[Tensor, ...]) -> onnx.ModelProto:
    names, file = ["observation", IMAGE_INPUT][: len(arguments)], io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of deprecation, and of each size taken as a constant
        torch.onnx.export(
            network,
            arguments,
            file,  # type: ignore[arg-type]
            input_names=names,
            output_names=["action"],
            dynamic_axes={name: {0: "robots"} for name in (*names, "action")},
            opset_version=OPSET,
            # In torch 2.13 the newer exporter writes IR version 10, which ONNX Runtime 1.17
            # refuses, and the paths of source files. It also takes 5 s where this takes 0.2.
            dynamo=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            keep_initializers_as_inputs=True,  # or equal weights are stored under one name
        )
    model = onnx.load_from_string(file.getvalue())
    del model.graph.input[len(names) :]
    return model
