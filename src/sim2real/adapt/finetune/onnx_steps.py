"""A feed-forward ONNX graph as a list of steps that torch can run on a batch.

onnx2torch 1.5.15 fails on 4 of the 18 kinds of network in test_parent.py, among them one that was
exported for a batch of one. It also needs torchvision.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor
from torch.nn import functional

from sim2real.learn.products import affine

INPUT = ""  # No value in a graph has this name.
DENSE = "Gemm"  # Its inputs are a value, (outputs, inputs) weights and a bias.

Operand = str | np.ndarray


def _slice(x: Tensor, *bounds: Tensor) -> Tensor:
    index = [slice(None)] * x.dim()
    for start, end, axis, step in zip(*(bound.tolist() for bound in bounds), strict=True):
        index[axis] = slice(start, end, step)
    return x[tuple(index)]


def _dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return (affine if x.dim() == 2 else functional.linear)(x, weight, bias)


def _reshaped(change: Callable[[np.ndarray, list[int]], np.ndarray]) -> Callable[..., Tensor]:
    """The new shape is worked out on one sample, so that an export holds it as a constant."""

    def reshape(x: Tensor, numbers: Tensor) -> Tensor:
        sample = np.empty([1, *map(int, x.shape[1:])])
        return x.reshape(-1, *change(sample, numbers.tolist()).shape[1:])

    return reshape


OPERATORS: dict[str, Callable[..., Tensor]] = {
    DENSE: _dense,
    "Abs": torch.abs,
    "Add": torch.add,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Div": torch.div,
    "Elu": functional.elu,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Gather": lambda x, index, axis=0: x[(slice(None),) * (axis % x.dim()) + (index,)],
    "Gelu": lambda x, approximate=b"none": functional.gelu(x, approximate=approximate.decode()),
    "Identity": lambda x: x,
    "LayerNormalization": lambda x, scale, bias=None, epsilon=1e-5, **_: functional.layer_norm(
        x, list(map(int, scale.shape)), scale, bias, epsilon
    ),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Mish": functional.mish,
    "Mul": torch.mul,
    "Neg": torch.neg,
    "Pow": torch.pow,
    "ReduceMean": lambda x, axes, keepdims=1: x.mean(axes, keepdim=bool(keepdims)),
    "Relu": torch.relu,
    "Reshape": _reshaped(
        lambda x, shape: x.reshape([n or x.shape[i] for i, n in enumerate(shape)])
    ),
    "Selu": lambda x, **_: torch.selu(x),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softplus": functional.softplus,
    "Softsign": functional.softsign,
    "Sqrt": torch.sqrt,
    "Squeeze": _reshaped(lambda x, axes: x.squeeze(tuple(axes))),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _reshaped(np.expand_dims),
}
"""Each takes the operator's inputs, and its attributes by name."""


class Unsupported(Exception):
    """The message is an operator's name."""


@dataclass(frozen=True)
class Step:
    operator: str
    inputs: tuple[Operand, ...]  # earlier outputs by name, or constants
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)


def read_steps(model: onnx.ModelProto) -> list[Step]:
    """From a (samples, size) INPUT to the (samples, actions) output of the last step."""
    return _Reader(model).steps


class _Reader:
    def __init__(self, model: onnx.ModelProto):
        graph, opsets = model.graph, {entry.domain: entry.version for entry in model.opset_import}
        self.steps: list[Step] = []
        self._values: dict[str, Operand] = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        first = next(value for value in graph.input if value.name not in self._values)
        shape = [size.dim_value or -1 for size in first.type.tensor_type.shape.dim]
        self._values[first.name] = (
            self._add("Reshape", INPUT, np.array([0, *shape[1:]])) if len(shape) > 2 else INPUT
        )
        for node in _needed(graph):
            inputs = [self._values[name] if name else None for name in node.input]
            if any(isinstance(value, str) for value in inputs):
                attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
                outputs = self._translate(node, inputs, attributes)
            else:
                feed = dict(zip(node.input, inputs, strict=True))
                outputs = ReferenceEvaluator(node, opsets).run(None, feed)  # type: ignore
            self._values.update(zip(node.output, outputs, strict=False))
        self._add("Flatten", self._values[graph.output[0].name])

    def _add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        operands = tuple(np.array(x, np.float32) if isinstance(x, float) else x for x in inputs)
        self.steps.append(Step(operator, operands, f"step{len(self.steps)}", attributes))
        return self.steps[-1].output

    def _translate(self, node: onnx.NodeProto, inputs: list[Any], keys: dict[str, Any]) -> list:
        name, add, x = node.op_type, self._add, inputs[0]

        def given(place: int, key: str, default: Any = None) -> Any:
            """Later opsets take as an input what earlier ones take as an attribute."""
            value = inputs[place] if place < len(inputs) else None
            return keys.get(key, default) if value is None else value

        if name in ("Gemm", "MatMul"):
            weight = inputs[1]
            if isinstance(weight, str) or weight.ndim != 2 or keys.get("transA"):
                raise Unsupported(f"{name} of two computed values")
            weight = keys.get("alpha", 1.0) * (weight if keys.get("transB") else weight.T)
            bias = keys.get("beta", 1.0) * np.ravel(given(2, "", 0.0)) + np.zeros(len(weight))
            return [add(DENSE, x, weight.astype(np.float32), bias.astype(np.float32))]
        if name == "Clip":
            for operator, bound in (("Max", given(1, "min")), ("Min", given(2, "max"))):
                x = x if bound is None else add(operator, x, bound)
            return [x]
        if name == "Dropout" or (name == "Cast" and keys["to"] == onnx.TensorProto.FLOAT):
            return [x]
        if name == "Split":
            return self._split(x, given(1, "split"), len(node.output), keys.get("axis", 0))
        if name == "Slice":
            starts, ends = given(1, "starts"), given(2, "ends")
            axes, steps = given(3, "axes", range(len(starts))), given(4, "", [1] * len(starts))
            return [add(name, x, *(np.array(b, np.int64) for b in (starts, ends, axes, steps)))]
        if name in ("Squeeze", "Unsqueeze"):
            # Without axes, Squeeze drops the axis that a batch needs.
            axes = given(1, "axes", [0])
            return [x if list(axes) == [0] else add(name, x, np.array(axes, np.int64))]
        if name == "Reshape" and not isinstance(shape := inputs[1], str):
            return [add(name, x, np.array([0, *(shape[1:] if len(shape) > 1 else shape)]))]
        if name == "ReduceMean":
            axes = [int(axis) for axis in given(1, "axes", [-1])]
            return [add(name, x, axes=axes, keepdims=keys.get("keepdims", 1))]
        if name not in OPERATORS or name == "Reshape":
            raise Unsupported(name)
        return [add(name, *inputs, **keys)]

    def _split(self, x: str, sizes: Any, parts: int, axis: int) -> list[str]:
        if sizes is not None:
            edges = np.cumsum([0, *sizes])
            bounds = [(edges[i], edges[i + 1], axis, 1) for i in range(parts)]
            return [self._add("Slice", x, *np.array(b, np.int64)[:, None]) for b in bounds]
        if axis not in (1, -1):
            raise Unsupported(f"Split along axis {axis}")
        x = self._add("Reshape", x, np.array([0, parts, -1]))
        return [self._add("Gather", x, np.array(part), axis=1) for part in range(parts)]


def _needed(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes that the first output depends on. Another output may be a critic's value."""
    wanted, nodes = {graph.output[0].name}, []
    for node in reversed(graph.node):
        if wanted & set(node.output):
            nodes.append(node)
            wanted |= set(filter(None, node.input))
    return nodes[::-1]
