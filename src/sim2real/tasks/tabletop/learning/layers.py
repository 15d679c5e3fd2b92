"""The layers that an arm's networks share."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from sim2real.learn.products import affine
from sim2real.robot.profile import Profile


def constant(values: ArrayLike) -> Tensor:
    """A buffer that follows from the task, and so is not saved."""
    return nn.Buffer(torch.tensor(np.array(values), dtype=torch.float32), persistent=False)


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
    """From joint offsets to the poses of the camera and the hand, exactly, with nothing to learn.

    A joint's move from the default pose is, in the base frame, I + A sin q + B (1 − cos q) + C q.
    """

    def __init__(self, profile: Profile, default_pose: np.ndarray):
        super().__init__()
        assert profile.hand and profile.camera
        self._chains = [chain.joints.tolist() for chain in (profile.camera, profile.hand)]
        parts = np.zeros((3, len(profile.joints), 4, 4))
        for chain in (profile.camera, profile.hand):
            back = np.linalg.inv(chain.pose(default_pose))
            for j in chain.joints:
                nudges = np.outer((0.5, -0.5), np.eye(len(default_pose))[j]) * math.pi
                ahead, behind = chain.pose(default_pose + nudges) @ back - np.eye(4)
                if profile.slides[j]:
                    parts[2, j] = ahead * 2 / math.pi
                else:
                    parts[:2, j] = (ahead - behind) / 2, (ahead + behind) / 2
        rest = np.array([chain.pose(default_pose) for chain in (profile.camera, profile.hand)])
        self.parts, self.rest, self.identity = map(constant, (parts, rest, np.eye(4)))

    def forward(self, joint_offsets: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The camera's (n, 9) rotation, row by row, and (n, 3) position; then the hand's."""
        q, (sine, versine, slide) = joint_offsets[:, :, None, None], self.parts
        moves = self.identity + torch.sin(q) * sine + (1 - torch.cos(q)) * versine + q * slide
        products: dict[tuple[int, ...], Tensor] = {(): self.identity + 0 * moves[:, 0]}
        poses = []
        for chain, rest in zip(self._chains, self.rest, strict=True):
            for depth, j in enumerate(chain):
                if (key := tuple(chain[: depth + 1])) not in products:
                    products[key] = products[key[:-1]] @ moves[:, j]
            poses.append(products[tuple(chain)] @ rest)
        turned, hand_turned = (pose[:, :3, :3].reshape(-1, 9) for pose in poses)
        return turned, poses[0][:, :3, 3], hand_turned, poses[1][:, :3, 3]
