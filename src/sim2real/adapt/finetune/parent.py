"""A policy's network, read back from its ONNX file into torch so that it can learn again."""

from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sim2real.adapt.finetune.onnx_steps import (
    DENSE,
    INPUT,
    OPERATORS,
    Step,
    Unsupported,
    read_steps,
)
from sim2real.errors import Refusal
from sim2real.policy.network import Network
from sim2real.policy.runner import Policy

TOLERANCE = 1e-3  # Wide layers of float32 differ by 1e-5 with the order of their sums alone.
PROBES = 32
MINOR = 0.05  # share of the main path's weights, below which a path is fixed arithmetic
_OTHERWISE = "Export it as a plain feed-forward network, or train a policy with: sim2real train"


class Parent(nn.Module):
    """Its parameters are the dense layers' weights and biases. They start frozen."""

    def __init__(self, policy: Policy):
        super().__init__()
        wheels = policy.contract.action.velocity_joints and policy.contract.goal.kind == "velocity"
        if policy.contract.inputs or wheels:
            raise Refusal(
                f"{policy.source} has several inputs or drives wheels, and such a policy cannot be "
                "fine-tuned here. Train it on in its own tool, with the values of your twin."
            )
        network = Network(policy.model, policy.source, state=policy.contract.state)
        if network.recurrent:
            raise Refusal(
                f"{policy.source} is recurrent, and only feed-forward policies can be fine-tuned. "
                "Train one on your robot's twin instead: sim2real train TASK --twin twin.yaml"
            )
        probes = np.random.default_rng(0).normal(0, 0.3, (PROBES, len(policy.observation)))
        probes = probes.astype(np.float32)
        try:
            self._read(onnx.load_from_string(policy.model))
            ours = self(torch.from_numpy(probes)).numpy()
            difference = np.abs(ours - np.concatenate([network(row[None]) for row in probes])).max()
        except Unsupported as operator:
            raise Refusal(
                f"{policy.source} uses the operator {operator}, which fine-tuning cannot read. "
                + _OTHERWISE
            ) from None
        except (RuntimeError, ValueError, TypeError, IndexError, KeyError):
            difference = np.inf
        if not difference <= TOLERANCE:
            raise Refusal(
                f"{policy.source} does not act on a batch in torch as it does in ONNX Runtime. "
                + _OTHERWISE
            )
        if not self.weights:
            raise Refusal(f"{policy.source} has no dense layer to fine-tune. {_OTHERWISE}")

    def _read(self, model: onnx.ModelProto) -> None:
        self._steps, self.weights = read_steps(model), nn.ParameterList()
        self._operands: list[list[Any]] = []
        learning, self._hidden = _dense_layers(self._steps)
        for step in self._steps:
            operands: list[Any] = [
                x if isinstance(x, str) else torch.tensor(x) for x in step.inputs
            ]
            if step.output in learning:
                operands[1:] = [nn.Parameter(x.contiguous(), False) for x in operands[1:]]
                self.weights.extend(operands[1:])
            self._operands.append(operands)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[-1]

    def layers(self, x: Tensor) -> list[Tensor]:
        """The hidden layers of its main path, and then the action."""
        values = {INPUT: x}
        for step, operands in zip(self._steps, self._operands, strict=True):
            inputs = [values[x] if isinstance(x, str) else x for x in operands]
            values[step.output] = value = OPERATORS[step.operator](*inputs, **step.attributes)
        return [*(values[name].flatten(1) for name in self._hidden), value]


def _dense_layers(steps: list[Step]) -> tuple[set[str], list[str]]:
    """The outputs of those that may learn, and the hidden layers of the path with most weights.

    A graph may hold products that were never learned, such as a primer's or a change of order.
    """
    sizes = {s.output: np.size(s.inputs[1]) if s.operator == DENSE else 0 for s in steps}
    paths: dict[str, list[Step]] = {INPUT: []}

    def weights(path: list[Step]) -> int:
        return sum(sizes[step.output] for step in path)

    for step in steps:
        heaviest = max((paths[x] for x in step.inputs if isinstance(x, str)), key=weights)
        paths[step.output] = [*heaviest, step] if step.operator == DENSE else heaviest
    after = dict.fromkeys(paths, 0)
    for step in reversed(steps):
        for x in (x for x in step.inputs if isinstance(x, str)):
            after[x] = max(after[x], after[step.output] + sizes[step.output])
    main = paths[steps[-1].output]
    least = MINOR * weights(main)
    learning = {x for x, size in sizes.items() if size and weights(paths[x]) + after[x] >= least}
    return learning, [str(step.inputs[0]) for step in main[1:]]
