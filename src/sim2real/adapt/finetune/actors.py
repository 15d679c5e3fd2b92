"""The three ways to change a parent. Each starts out acting exactly as the parent does."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.adapt.finetune.parent import Parent
from sim2real.learn.muon import Muon
from sim2real.learn.networks import MirroredMlp, Seen
from sim2real.robot.state import Array

WIDTH = 96
LATERALS = 3  # of the old column's hidden layers, the last ones
LEAST_SPREAD = 0.1  # An input that hardly varied is not blown up.


class Child(nn.Module):
    """An actor that reads the group "parent" if it is there, and works it out otherwise."""

    def __init__(self, parent: Parent):
        super().__init__()
        self.parent = parent

    @torch.no_grad()
    def inherited(self, x: Tensor) -> Tensor:
        """What the frozen parent makes of observations. The last columns are its action."""
        return self.parent(x)

    def optimizer(self, joints: int, rate: float) -> Muon:
        matrices = (w for w in self.parameters() if w.requires_grad and w.dim() == 2)
        return Muon([self], rate, [weight for weight in matrices if len(weight) > 2 * joints])

    def both(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Its own action and the parent's, for which the parent runs once."""
        action = self.parent(x)
        return self({"actor": x, "parent": action}), action


class Retrained(Child):
    """A copy of the parent, all of whose weights learn."""

    def __init__(self, parent: Parent):
        super().__init__(parent)
        self.network = copy.deepcopy(parent).requires_grad_()

    def forward(self, seen: Seen) -> Tensor:
        return self.network(seen["actor"])


class Standardized(nn.Module):
    """Layers on inputs that are centred and scaled as some examples of them were."""

    def __init__(self, examples: Tensor, outputs: int, widths: tuple[int, ...], gain: float):
        super().__init__()
        self.mean, self.gain = examples.mean(0), 1 / examples.std(0).clamp(min=LEAST_SPREAD)
        self.layers = MirroredMlp(examples.shape[1], outputs, widths, None, gain)

    def forward(self, *parts: Tensor) -> Tensor:
        x = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
        return self.layers((x - self.mean) * self.gain)


class Residual(Child):
    """The parent's action plus a correction within ± `bound` (Silver et al., 2018)."""

    def __init__(self, parent: Parent, examples: Tensor, bound: Array):
        """`examples` are observations. `bound` (joints,) is in the action's units."""
        super().__init__(parent)
        self.bound = torch.from_numpy(bound.astype(np.float32))
        inputs = torch.cat([examples, self.inherited(examples)], dim=1)
        self.correction = Standardized(inputs, len(bound), (WIDTH, WIDTH), gain=0.0)

    def forward(self, seen: Seen) -> Tensor:
        action = seen["parent"] if "parent" in seen else self.inherited(seen["actor"])
        return action + self.bound * torch.tanh(self.correction(seen["actor"], action) / self.bound)


class Progressive(Child):
    """A new column, each layer of which also reads the old column's layer before it (Rusu et al.,
    2016). The old column's action is the lateral input of the new one's."""

    def __init__(self, parent: Parent, examples: Tensor):
        super().__init__(parent)
        *hidden, action = parent.layers(examples)[-LATERALS - 1 :]
        self._sizes = [layer.shape[1] for layer in (*hidden, action)]
        widths = [WIDTH] * len(hidden) + [action.shape[1]]
        gains = [1.0] * len(hidden) + [0.0]
        self.column: Any = nn.ModuleList()
        own = [examples]
        for index, (width, gain) in enumerate(zip(widths, gains, strict=True)):
            inputs = torch.cat([*own, *hidden[index - 1 : index]], dim=1)
            self.column.append(layer := Standardized(inputs, width, (), gain))
            own = [torch.relu(layer(inputs)).detach()]

    @torch.no_grad()
    def inherited(self, x: Tensor) -> Tensor:
        return torch.cat(self.parent.layers(x)[-LATERALS - 1 :], dim=1)

    def forward(self, seen: Seen) -> Tensor:
        if "parent" not in seen:
            return self.both(seen["actor"])[0]
        return self._beside(seen["actor"], seen["parent"].split(self._sizes, dim=1))

    def both(self, x: Tensor) -> tuple[Tensor, Tensor]:
        layers = self.parent.layers(x)[-LATERALS - 1 :]
        return self._beside(x, layers), layers[-1]

    def _beside(self, x: Tensor, layers: Sequence[Tensor]) -> Tensor:
        *hidden, action = layers
        x = self.column[0](x)
        for layer, lateral in zip(self.column[1:], hidden, strict=True):
            x = layer(torch.relu(x), lateral)
        return action + x
