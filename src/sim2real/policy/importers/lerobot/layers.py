"""Writing a network's layers as ONNX nodes, from weights that are named as torch names them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from sim2real.errors import Refusal
from sim2real.policy.network import Floats

OPSET, IR_VERSION = 17, 8  # which ONNX Runtime 1.17 loads
EPSILON = 1e-5  # torch's, of its batch and layer normalizations


class Layers:
    """Each method returns the name of its result. Tokens are (tokens, width), with no batch."""

    def __init__(self, weights: Mapping[str, Floats], source: str):
        self._weights, self._source = weights, source
        self.unused = set(weights)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, onnx.TensorProto] = {}

    def has(self, layer: str) -> bool:
        return f"{layer}.weight" in self._weights

    def weight(self, name: str) -> Floats:
        if name not in self._weights:
            raise Refusal(f"{self._source} lacks the weight {name}, so it is not LeRobot's ACT.")
        if not np.isfinite(values := self._weights[name]).all():
            raise Refusal(f"{name} of {self._source} is not finite. Import an earlier checkpoint.")
        self.unused.discard(name)
        return values

    def constant(self, values: npt.ArrayLike, name: str = "", kind: Any = np.float32) -> str:
        """One that has a name is stored once, however often it is used."""
        if (name := name or f"constant/{len(self._constants)}") not in self._constants:
            self._constants[name] = onnx.numpy_helper.from_array(np.asarray(values, kind), name)
        return name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}/{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def reshaped(self, x: str, *shape: int) -> str:
        return self.apply("Reshape", x, self.constant(shape, kind=np.int64))

    def linear(self, x: str, layer: str) -> str:
        weight = self.weight(f"{layer}.weight")  # It may be a convolution of 1 × 1.
        matrix = self.constant(weight.reshape(len(weight), -1), f"{layer}.weight")
        return self.apply("Gemm", x, matrix, self._stored(f"{layer}.bias"), transB=1)

    def normalized(self, x: str, layer: str) -> str:
        terms = self._stored(f"{layer}.weight"), self._stored(f"{layer}.bias")
        return self.apply("LayerNormalization", x, *terms, epsilon=EPSILON)

    def gelu(self, x: str) -> str:
        error = self.apply("Erf", self.apply("Mul", x, self.constant(math.sqrt(0.5))))
        share = self.apply("Mul", self.apply("Add", error, self.constant(1)), self.constant(0.5))
        return self.apply("Mul", x, share)

    def attention(self, queries: str, keys: str, values: str, layer: str, heads: int) -> str:
        """Multi-head attention, after Vaswani et al. (2017)."""
        weights, biases = (
            np.split(self.weight(f"{layer}.in_proj_{n}"), 3) for n in ("weight", "bias")
        )
        width, parts = len(biases[0]), []
        turns = (1, 0, 2), (1, 2, 0), (1, 0, 2)
        for x, weight, bias, turn in zip(
            (queries, keys, values), weights, biases, turns, strict=True
        ):
            projected = self.apply("Gemm", x, self.constant(weight), self.constant(bias), transB=1)
            by_head = self.reshaped(projected, 0, heads, -1)
            parts.append(self.apply("Transpose", by_head, perm=turn))
        scaled = self.apply("Mul", parts[0], self.constant(math.sqrt(heads / width)))
        shares = self.apply("Softmax", self.apply("MatMul", scaled, parts[1]), axis=-1)
        mixed = self.apply("Transpose", self.apply("MatMul", shares, parts[2]), perm=(1, 0, 2))
        return self.linear(self.reshaped(mixed, -1, width), f"{layer}.out_proj")

    def convolved(self, x: str, layer: str, norm: str, stride: int = 1, dilation: int = 1) -> str:
        """With its frozen batch normalization folded in, and padded to keep its size."""
        weight = self.weight(f"{layer}.weight")
        gain, shift, mean, variance = (
            self.weight(f"{norm}.{name}").astype(np.float64)
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + EPSILON)
        kernel = self.constant(weight * gain[:, None, None, None], f"{layer}.weight")
        bias = self.constant(shift - mean * gain, f"{layer}.bias")
        pads = [dilation * (weight.shape[-1] // 2)] * 4
        return self.apply(
            "Conv", x, kernel, bias, strides=[stride] * 2, dilations=[dilation] * 2, pads=pads
        )

    def model(
        self, inputs: Mapping[str, tuple[int, ...]], result: str, shape: tuple[int, ...]
    ) -> onnx.ModelProto:
        """Whose one output, `actions`, is that result."""
        make = onnx.helper
        nodes = [*self._nodes, make.make_node("Identity", [result], ["actions"])]
        *taken, given = (
            make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, size)
            for name, size in (*inputs.items(), ("actions", shape))
        )
        graph = make.make_graph(nodes, "policy", taken, [given], list(self._constants.values()))
        opsets = [make.make_opsetid("", OPSET)]
        return make.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _stored(self, name: str) -> str:
        return self.constant(self.weight(name), name)
