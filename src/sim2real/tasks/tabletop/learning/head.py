"""From the encoders, the goal and a sighting to an action: the teacher, and the student's end."""

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.layers import Kinematics, Mlp, constant
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.tabletop.workbench import REACH

FAR, NEAR = 0.1, 0.02  # m; each distance is given on both scales, and FAR grows with the area
HOMING = 0.5  # the largest action with which an arm that sees no object goes back to look for it


class Head(nn.Module):
    """The observation is the joints' offsets, their targets' errors and, for placing, the goal."""

    def __init__(self, task: TabletopRecipe):
        super().__init__()
        profile, area = task.profile, task.workplace.area
        self._joints, self._places, self._far = len(profile.joints), task.places, FAR * area.scale
        self.jaw = slice(j := int(profile.grips.argmax()), j + 1)
        self.kinematics = Kinematics(profile, task.contract.default_pose)
        self.axis = constant(area.centre)
        self.homing = constant(np.where(profile.grips, 0, -HOMING))
        self.units = constant(
            np.where(profile.slides, 0.5 / profile.lever, 1)
            * np.where(profile.grips, task.hand.opening, 1)
        )
        """Each joint's offset times this is about as large as an SO-101's, and opens a gripper."""
        self.leads = constant(np.where(profile.grips, self.units.numpy(), REACH / task.leads))
        blank = torch.zeros(1, 2 * self._joints + 3), torch.zeros(1, sightings.SIZE)
        self.mlp = Mlp(self.features(*blank).shape[1], self._joints, task.keys.network.actor)

    def forward(self, observation: Tensor, sighting: Tensor) -> Tensor:
        return self.or_home(self.mlp(self.features(observation, sighting)), observation, sighting)

    @torch.no_grad()
    def control(self, observation: np.ndarray, sighting: np.ndarray) -> np.ndarray:
        return self.forward(tensor(observation), tensor(sighting)).numpy()

    def or_home(self, action: Tensor, observation: Tensor, sighting: Tensor) -> Tensor:
        """Without the object in view, the arm goes to its default pose and its grip stays."""
        in_view = sighting[:, sightings.IN_VIEW]
        home = self.homing * torch.tanh(4 * observation[:, : self._joints])
        return in_view * action + (1 - in_view) * home

    def features(self, observation: Tensor, sighting: Tensor) -> Tensor:
        """The geometry that the inputs imply, scaled to about ±1."""
        joints, jaw = self._joints, self.jaw
        offsets, errors = observation[:, :joints], observation[:, joints : 2 * joints]
        turned, camera, hand_turned, hand = self.kinematics(offsets)
        offsets, errors = offsets * self.units, errors * self.leads
        ray = sighting[:, sightings.POSITION].reshape(-1, 3, 1)
        thing = camera + (turned.reshape(-1, 3, 3) @ ray).reshape(-1, 3)
        gap = thing - hand
        in_hand = (gap.reshape(-1, 1, 3) @ hand_turned.reshape(-1, 3, 3)).reshape(-1, 3)
        outwards = hand[:, :2] - self.axis
        outwards = outwards / _length(outwards)
        lengths = [_along(outwards, gap), gap[:, 2:3], hand[:, 2:3]]
        parts = [2 * offsets, torch.tanh(8 * errors), torch.tanh(in_hand / NEAR)]
        if self._places:
            to_goal = observation[:, 2 * joints : 2 * joints + 3] - thing
            lengths += [_along(outwards, to_goal), to_goal[:, 2:3]]
            parts += [4 * (offsets + errors)[:, jaw] + 1, 6 * offsets[:, jaw] + 1.5]
            parts += [sighting[:, sightings.TURN]]
        scaled = [torch.tanh(torch.cat(lengths, 1) / scale) for scale in (self._far, NEAR)]
        return torch.cat([*parts, 2 * scaled[0], 2 * scaled[1]], 1)


def _length(flat: Tensor) -> Tensor:
    squares = flat * flat
    return torch.sqrt(squares[:, 0:1] + squares[:, 1:2] + 1e-6)


def _along(outwards: Tensor, vector: Tensor) -> Tensor:
    """(n, 3): its level parts along and across `outwards`, and their length.

    In these, a move is the same wherever the first joint has turned the arm.
    """
    x, y, cos, sin = vector[:, 0:1], vector[:, 1:2], outwards[:, 0:1], outwards[:, 1:2]
    return torch.cat([cos * x + sin * y, cos * y - sin * x, _length(vector[:, :2])], 1)
