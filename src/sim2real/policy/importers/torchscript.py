"""TorchScript to ONNX. Loading such a file runs the code in it."""

import contextlib
import functools
import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from sim2real.errors import Refusal, suggest
from sim2real.policy.importers import onnx_graph
from sim2real.policy.importers.models import Converted, Floats, Model, unexplained
from sim2real.policy.observation import Observer

OPSET = 17  # old enough for every ONNX Runtime that the robot may have
_FAILURES = (RuntimeError, AttributeError, IndexError, torch.jit.Error)


class ScriptModel(Model):
    """State that the module keeps becomes recurrent inputs."""

    def __init__(self, path: Path, content: bytes):
        self.path, self.metadata, self._content = path, {}, content
        with _quietly():
            module = self._load()
            self._arguments = [argument.name for argument in module.forward.schema.arguments[1:]]
            widths = dict.fromkeys(p.shape[1] for p in module.parameters() if p.dim() == 2)
            running = (w for w in widths if _runs(module, [torch.ones(1, w)]))
            # A module that slices its input runs on any wider one too.
            self.width = next(
                (w for w in running if not _runs(module, [torch.ones(1, w + 1)])), None
            )

    def convert(self, observer: Observer) -> Converted:
        source, sizes = str(self.path), observer.further_sizes
        if observer.contract.all_cameras:
            raise Refusal(
                f"{source} is TorchScript, and a policy with a camera is read only from ONNX. "
                "Export it with torch.onnx.export, with input_names=['observation', 'image']."
            )
        with _quietly():
            original, probe, module = (self._load() for _ in range(3))
            examples = self._examples(observer)
            place = _action_place(probe(*examples.values()), observer, source)
            try:
                model = _export(module, probe, examples, place)
            except Exception as error:  # The exporter's errors share no base class.
                raise Refusal(
                    f"{source} cannot be converted to ONNX ({_reason(error)}). "
                    "Export it as ONNX from its training tool."
                ) from error

        def step(observation: Floats) -> Floats:
            main, *further = torch.from_numpy(observation).split(
                [len(observer.layout), *sizes.values()], 1
            )
            given = dict(zip(sizes, further, strict=True))
            inputs = [given.get(name, main).reshape(x.shape) for name, x in examples.items()]
            with _quietly(), _WithoutNoise():
                output = original(*inputs)
            return (output if place is None else output[place]).numpy().copy()

        return Converted(model, step, onnx_graph.take_means(model, source))

    def _load(self) -> Any:
        try:
            module = torch.jit.load(io.BytesIO(self._content), map_location="cpu").eval()
            for name in ("reset", "reset_memory"):
                if hasattr(module, name) and len(getattr(module, name).schema.arguments) == 1:
                    getattr(module, name)()
            if not hasattr(module.forward, "schema"):
                raise RuntimeError("it has no method 'forward'")
        except _FAILURES as error:
            raise Refusal(
                f"{self.path} does not load as TorchScript ({_reason(error)}). "
                "Copy or export it again."
            ) from error
        return module

    def _examples(self, observer: Observer) -> dict[str, torch.Tensor]:
        """Inputs on which it runs, by their names in ONNX. A history is flat, or a row a frame."""
        source, module = str(self.path), self._load()
        for name in observer.further:
            if name not in self._arguments:
                raise Refusal(f"{source} has no input '{name}'. {suggest(name, self._arguments)}")
        required = [
            a.name for a in module.forward.schema.arguments[1:] if not a.has_default_value()
        ]
        if others := [name for name in required if name not in observer.further][1:]:
            raise unexplained(source, others[0], None, observer)
        names = self._arguments[: 1 + len(observer.further)]
        inputs = [observer.further.get(name, observer.main) for name in names]
        sizes = [(len(each.layout), each.history.length) for each in inputs]
        shapes = [
            [(1, n), (1, length, n // length), (n,)][: 1 if n % length else 3]
            for n, length in sizes
        ]
        for chosen in itertools.product(*shapes):
            if _runs(module, examples := [torch.ones(shape) for shape in chosen]):
                return dict(zip(names, examples, strict=True))
        if self.width:
            raise observer.wrong_size(source, self.width)
        try:
            module(*(torch.ones(own[0]) for own in shapes))
        except _FAILURES as error:
            reason = _reason(error)
        raise Refusal(
            f"{source} does not run on one observation of {observer.size} values "
            f"({observer.describe()}): {reason}. Correct the observation or the history."
        )


class _WithoutNoise(TorchDispatchMode):
    """Each normal draw gives its mean."""

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        value, name = function(*args, **(kwargs or {})), function.overloadpacket.__name__
        if name in ("randn", "randn_like"):
            return value.zero_()
        if name == "normal_":
            return value.fill_(args[1] if args[1:] else 0.0)
        return value.zero_().add_(args[0]) if name == "normal" else value


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # torch deprecates all of TorchScript, call by call
        yield


def _runs(module: Any, inputs: Sequence[torch.Tensor]) -> bool:
    try:
        module(*inputs)
    except _FAILURES:
        return False
    return True


def _action_place(output: Any, observer: Observer, source: str) -> int | None:
    """Among several outputs, that of the only one with a value for each action."""
    if torch.is_tensor(output):
        return None
    sizes = (
        [torch.is_tensor(each) and each.numel() for each in output]
        if isinstance(output, tuple)
        else []
    )
    if sizes.count(len(observer.contract.driven)) == 1:
        return sizes.index(len(observer.contract.driven))
    raise Refusal(f"{source} returns more than the action. Export it with that output alone.")


def _export(
    module: Any, stepped: Any, examples: dict[str, torch.Tensor], place: int | None
) -> onnx.ModelProto:
    """`stepped` is a copy of the module that has taken a step, and so shows what is state."""
    graph = torch.jit.freeze(module, optimize_numerics=False).graph.copy()
    if place is not None:
        action = next(graph.outputs()).node().inputsAt(place)
        graph.eraseOutput(0)
        graph.registerOutput(action)
    for unused in reversed(range(1 + len(examples), len(list(graph.inputs())))):
        default = module.forward.schema.arguments[unused].default_value
        with graph.insert_point_guard(next(graph.nodes())):
            list(graph.inputs())[unused].replaceAllUsesWith(graph.insertConstant(default))
        graph.eraseInput(unused)
    states = _without_state(graph, module, stepped)
    names = [f"state{i}" for i in range(len(states))]
    exported = io.BytesIO()
    torch.onnx.export(
        torch._C._create_function_from_graph("policy", graph),
        (*examples.values(), *states),
        exported,  # type: ignore[arg-type]
        input_names=[*examples, *(f"{name}_in" for name in names)],
        output_names=["action", *(f"{name}_out" for name in names)],
        opset_version=OPSET,
        dynamo=False,
    )
    model = onnx.load_from_string(exported.getvalue())
    for name, start in zip(names, states, strict=True):
        if start.any():
            onnx_graph.start_at(model.graph, f"{name}_in", f"{name}_out", start.numpy())
    return model


def _without_state(graph: Any, module: Any, stepped: Any) -> list[torch.Tensor]:
    """Make the graph a pure function, (*inputs, *states) to (action, *states). Gives their start.

    A frozen graph reads only those attributes that it also writes, be they buffers or not.
    """
    touched: dict[str, list[Any]] = {}
    for node in graph.nodes():
        if node.kind() == "prim::SetAttr":
            touched.setdefault(_attribute(node.inputsAt(0), node), []).append(node)
        elif node.kind() == "prim::GetAttr" and node.output().type().kind() != "ClassType":
            touched.setdefault(_attribute(node.output()), []).append(node)
    states = []
    for name, nodes in touched.items():
        start, later = (functools.reduce(getattr, name.split("."), m) for m in (module, stepped))
        if not (
            torch.is_tensor(start) and start.shape == later.shape and start.is_floating_point()
        ):
            raise ValueError(f"it keeps '{name}' between steps, and not as a tensor of one shape")
        state = graph.addInput()
        state.setType(torch._C.TensorType.get())
        with graph.insert_point_guard(nodes[0]):
            value = graph.insert("aten::clone", [state])
        for node in nodes:
            if node.kind() == "prim::GetAttr":
                node.output().replaceAllUsesWith(value)
            else:
                value = node.inputsAt(1)
            node.destroy()
        graph.registerOutput(value)
        states.append(start.detach().clone())
    torch._C._jit_pass_dce(graph)
    if next(graph.inputs()).uses():
        raise ValueError("it changes what it keeps between steps inside a branch or a loop")
    graph.eraseInput(0)
    if states:
        graph.makeMultiOutputIntoTuple()
    return states


def _attribute(value: Any, setter: Any = None) -> str:
    """The dotted name of the attribute that a value is, or that `setter` sets on it."""
    parts = [] if setter is None else [setter.s("name")]
    while value.node().kind() == "prim::GetAttr":
        parts.insert(0, value.node().s("name"))
        value = value.node().input()
    return ".".join(parts)


def _reason(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1].strip()[:200].rstrip(".")
