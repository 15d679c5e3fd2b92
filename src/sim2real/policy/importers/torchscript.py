"""TorchScript to ONNX. Loading such a file runs the code in it."""

import io
import warnings
from typing import Any

import onnx
import torch

from sim2real.errors import Refusal
from sim2real.policy.importers.models import Converted, Floats
from sim2real.policy.observation import Observer

OPSET = 17  # old enough for every ONNX Runtime that the robot may have


def read_torchscript(content: bytes, observer: Observer, source: str) -> Converted:
    """Convert a module that takes one observation. State that it keeps becomes recurrent inputs."""
    example = torch.zeros(1, observer.size)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # torch deprecates all of TorchScript, call by call
        original, probe, module = (_load(content, source) for _ in range(3))
        _require_size(probe, observer, source)
        try:
            graph, states = _without_state(module, _changed(module, probe))
            names = [f"state{i}" for i in range(len(states))]
            exported = io.BytesIO()
            torch.onnx.export(
                torch._C._create_function_from_graph("policy", graph),
                (example, *states),
                exported,  # type: ignore[arg-type]
                input_names=["observation", *(f"{name}_in" for name in names)],
                output_names=["action", *(f"{name}_out" for name in names)],
                opset_version=OPSET,
                dynamo=False,
            )
        except Exception as error:  # The exporter's errors share no base class.
            raise Refusal(
                f"{source} cannot be converted to ONNX ({_reason(error)}). "
                "Export it as ONNX from its training tool."
            ) from error

    def step(observation: Floats) -> Floats:
        with torch.no_grad():
            return original(torch.from_numpy(observation)).numpy().copy()

    return Converted(onnx.load_from_string(exported.getvalue()), step)


def _load(content: bytes, source: str) -> Any:
    try:
        module = torch.jit.load(io.BytesIO(content), map_location="cpu").eval()
        if hasattr(module, "reset") and len(module.reset.schema.arguments) == 1:
            module.reset()
    except (RuntimeError, torch.jit.Error) as error:
        raise Refusal(
            f"{source} does not load as TorchScript ({_reason(error)}). Copy or export it again."
        ) from error
    return module


def _require_size(module: Any, observer: Observer, source: str) -> None:
    try:
        action = module(torch.ones(1, observer.size))
    except (RuntimeError, AttributeError, torch.jit.Error) as error:
        widths = dict.fromkeys(p.shape[1] for p in module.parameters() if p.dim() == 2)
        for width in widths:
            try:
                module(torch.ones(1, width))
            except (RuntimeError, AttributeError, torch.jit.Error):
                continue
            raise observer.wrong_size(source, width) from None
        raise Refusal(
            f"{source} does not run on one observation of {observer.size} values "
            f"({observer.describe()}): {_reason(error)}. Correct the observation or the history."
        ) from error
    if not isinstance(action, torch.Tensor):
        raise Refusal(f"{source} returns more than the action. Export it with that output alone.")


def _changed(before: Any, after: Any) -> list[str]:
    """The buffers that a step has changed."""
    stepped = dict(after.named_buffers())
    return [name for name, value in before.named_buffers() if not value.equal(stepped[name])]


def _without_state(module: Any, names: list[str]) -> tuple[Any, list[torch.Tensor]]:
    """The module's graph as a pure function: (observation, *states) to (action, *states)."""
    graph = torch.jit.freeze(module, optimize_numerics=False).graph.copy()
    buffers = dict(module.named_buffers())
    for name in names:
        state = graph.addInput()
        state.setType(torch._C.TensorType.get())
        written = None
        for node in list(graph.nodes()):
            if node.kind() == "prim::GetAttr" and _attribute(node.output()) == name:
                if written is None:
                    node.output().replaceAllUsesWith(state)
                else:
                    node.output().replaceAllUsesWith(written)
            elif node.kind() == "prim::SetAttr" and _attribute(node.inputsAt(0), node) == name:
                written = node.inputsAt(1)
                node.destroy()
            elif node.kind() == "aten::copy_" and _whole(node.inputsAt(0)) == state.unique():
                written = node.inputsAt(1)
                state.replaceAllUsesAfterNodeWith(node, written)
                node.output().replaceAllUsesWith(written)
                node.destroy()
        if written is None:
            raise ValueError(f"it updates '{name}' piece by piece")
        graph.registerOutput(written)
    torch._C._jit_pass_dce(graph)
    graph.eraseInput(0)
    if names:
        graph.makeMultiOutputIntoTuple()
    return graph, [torch.zeros_like(buffers[name]) for name in names]


def _attribute(value: Any, setter: Any = None) -> str:
    """The dotted name of the attribute that a value is, or that `setter` sets on it."""
    parts = [] if setter is None else [setter.s("name")]
    while value.node().kind() == "prim::GetAttr":
        parts.insert(0, value.node().s("name"))
        value = value.node().input()
    return ".".join(parts)


def _whole(value: Any) -> int:
    """Identifies the tensor behind `tensor[:]`. Were it only a part, verification would tell."""
    while value.node().kind() == "aten::slice":
        value = value.node().inputsAt(0)
    return int(value.unique())


def _reason(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1].strip()[:200].rstrip(".")
