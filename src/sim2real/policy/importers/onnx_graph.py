"""What an ONNX graph shows of its inputs and outputs, and taking the chance out of it."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import onnx

from sim2real.errors import Refusal

_RECURRENT = ("LSTM", "GRU", "RNN")  # Their inputs 5 and 6 are the states of outputs 1 and 2.
_SHAPING = {"Concat", "Expand", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze"}
_SHAPING |= {"Transpose", "Unsqueeze"}
_WHEN = {"in", "out", "input", "output", "prev", "next", "new", "init", "initial", "updated"}
_OTHER_CHANCE = ("RandomUniform", "RandomUniformLike", "Multinomial", "Bernoulli")


def feeding(graph: onnx.GraphProto, name: str, outputs: Collection[str]) -> str | None:
    """The one of these outputs that is this input's next value, if names or cells show it."""
    named = [output for output in outputs if _stem(output) == _stem(name) and _stem(name)]
    if len(named) == 1 and not _stem(name).startswith("action"):
        return named[0]
    carried = _shaped(graph, [name])
    for node in (node for node in graph.node if node.op_type in _RECURRENT):
        for before, after in zip(node.input[5:7], node.output[1:], strict=False):
            if before in carried and (found := _shaped(graph, [after]) & set(outputs)):
                return min(found)
    return None


def put_first(graph: onnx.GraphProto, output: str) -> None:
    graph.output.sort(key=lambda each: each.name != output)


def take_means(model: onnx.ModelProto, source: str) -> bool:
    """Replace each normal draw by its mean, as tools do to deploy. Tells if there was one."""
    nodes, make = [], onnx.helper.make_node
    for node in model.graph.node:
        if node.op_type in _OTHER_CHANCE:
            raise Refusal(
                f"{source} draws at random ({node.op_type}), so no check would hold for its next "
                "run. Export its deterministic action, such as rsl_rl's act_inference."
            )
        if node.op_type not in ("RandomNormal", "RandomNormalLike"):
            nodes.append(node)
            continue
        given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        mean = onnx.numpy_helper.from_array(
            np.full(given.get("shape", 1), given.get("mean", 0), "f")
        )
        if node.input:
            nodes.append(make("Shape", node.input, [shape := f"{node.output[0]}/shape"]))
            nodes.append(make("ConstantOfShape", [shape], node.output, value=mean))
        else:
            nodes.append(make("Constant", [], node.output, value=mean))
    if changed := nodes != list(model.graph.node):
        model.graph.CopyFrom(_with_nodes(model.graph, nodes))
    return changed


def start_at(graph: onnx.GraphProto, state: str, output: str, start: np.ndarray) -> None:
    """Let a state that begins at `start` be carried as its change since then, which begins at 0."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [f"{name}/whole" if name in (state, output) else name for name in names]
    graph.initializer.append(onnx.numpy_helper.from_array(start, f"{state}/start"))
    first = onnx.helper.make_node("Add", [state, f"{state}/start"], [f"{state}/whole"])
    last = onnx.helper.make_node("Sub", [f"{output}/whole", f"{state}/start"], [output])
    graph.CopyFrom(_with_nodes(graph, [first, *graph.node, last]))


def _with_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> onnx.GraphProto:
    return onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)


def _stem(name: str) -> str:
    """h for h_in, next_h, h0 and hn, and for h.1, as torch renames an input that is an output."""
    plain = re.sub(r"\.\d+$|(?<=^[hc])_?[0n]$", "", name.lower())
    return "_".join(word for word in re.findall(r"[a-z0-9]+", plain) if word not in _WHEN)


def _shaped(graph: onnx.GraphProto, names: Iterable[str]) -> set[str]:
    """These values, and all that are only cut, joined or reshaped from them."""
    reached = set(names) - {""}
    for node in graph.node:
        if node.op_type in _SHAPING and not reached.isdisjoint(node.input):
            reached.update(node.output)
    return reached
