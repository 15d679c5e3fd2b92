"""The layers that an arm's networks share."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.learn.products import affine
from sim2real.robot.profile import Profile


class Dense(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float):
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=gain / math.sqrt(inputs))
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight, self.bias)


class Mlp(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]):
        layers: list[nn.Module] = []
        for before, after in itertools.pairwise([inputs, *widths]):
            layers += [Dense(before, after, gain=1.4), nn.SiLU()]
        super().__init__(*layers, Dense(widths[-1], outputs, gain=0.05))

    @property
    def hidden(self) -> list[Tensor]:
        """The weights that Muon steps."""
        return [layer.weight for layer in self if isinstance(layer, Dense)][:-1]


class Kinematics(nn.Module):
    """From joint angles to the poses of the camera and the hand, exactly, with nothing to learn.

    Each entry of a pose is a sum of the waves that `robot.kinematics.LegSeries` describes.
    """

    def __init__(self, profile: Profile, default_pose: np.ndarray):
        super().__init__()
        assert profile.hand and profile.camera
        moving = np.union1d(profile.hand.joints, profile.camera.joints)
        orders = np.zeros((3 ** len(moving), len(profile.joints)))
        orders[:, moving] = list(itertools.product((-1, 0, 1), repeat=len(moving)))
        grid = orders * 2 * math.pi / 3
        poses = [chain.pose(default_pose + grid) for chain in (profile.camera, profile.hand)]
        parts = [part for p in poses for part in (p[:, :3, :3].reshape(-1, 9), p[:, :3, 3])]
        weights = np.cos(orders @ grid.T - math.pi / 4) @ np.hstack(parts) * 2 / len(grid)
        used = np.abs(weights).max(axis=1) > 1e-7
        self.orders = nn.Buffer(torch.tensor(orders[used].T, dtype=torch.float32))
        self.weights = nn.Buffer(torch.tensor(weights[used], dtype=torch.float32))

    def forward(self, joint_offsets: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The camera's (n, 9) rotation, row by row, and (n, 3) position; then the hand's."""
        table = torch.cos(joint_offsets @ self.orders - math.pi / 4) @ self.weights
        return table[:, :9], table[:, 9:12], table[:, 12:21], table[:, 21:24]
