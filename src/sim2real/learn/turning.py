"""The symmetry of a robot that has no front, such as a multirotor.

Its network reads all as if the robot faced a heading that is among its inputs, and its answer is
turned back. What it learns facing one way then holds for every other.
"""

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.envs.mirror import Turning


class Turn(nn.Module):
    """Turns some values about the vertical, by the heading that is found in a network's inputs."""

    def __init__(self, turning: Turning, back: bool = False):
        super().__init__()
        quarter, (self._cos, self._sin) = turning.quarter, turning.heading
        moving = quarter.source != np.arange(len(quarter))
        self._partners = nn.Buffer(torch.from_numpy(quarter.source), persistent=False)
        self._still, self._moving, self._signs = (
            nn.Buffer(torch.from_numpy(part).float(), persistent=False)
            for part in (~moving, moving, moving * quarter.signs * (-1 if back else 1))
        )

    def forward(self, values: Tensor, inputs: Tensor) -> Tensor:
        cos, sin = (inputs[:, column : column + 1] for column in (self._cos, self._sin))
        across = values.index_select(1, self._partners) * self._signs
        return values * (cos * self._moving + self._still) + across * sin
