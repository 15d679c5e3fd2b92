"""The policy that is deployed: it finds the object in a frame, and acts as the teacher would."""

from typing import cast

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from sim2real.errors import Refusal
from sim2real.learn.export import export_network
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.learning.head import Head
from sim2real.tasks.tabletop.learning.layers import Mlp
from sim2real.tasks.tabletop.recipe import TabletopRecipe

STRIDE = 4  # pixels to a cell of the last maps
POINTS = 4  # that the encoder attends to: the object, the hand, and two of its own choice
HAND_SPREAD = 0.12  # half widths of the image, by which a camera that is off may move the hand
USUAL_DEPTH = 0.12  # m
TRUST = 3.0  # added to the log odds that the object is in view, since giving up is the worse error
TOLERANCE = 1e-3  # of the export. The head magnifies the rounding of a position fifty-fold.


class Attention(nn.Module):
    """A spatial softmax (Levine et al., 2016) that also gives the features at each point."""

    def __init__(self, channels: int, rows: int, columns: int, hand: Array | None):
        """`hand` is where a camera on the wrist shows that, from -1 to 1 across the image."""
        super().__init__()
        self.scores = nn.Conv2d(channels, POINTS, 1)
        y, x = np.meshgrid(
            *((2 * np.arange(n) + 1) / n - 1 for n in (rows, columns)), indexing="ij"
        )
        self.places = nn.Buffer(torch.tensor(np.c_[x.ravel(), y.ravel()], dtype=torch.float32))
        """(cells, 2) x and y, from -1 to 1 across the image."""
        prior = np.zeros((POINTS, rows * columns))
        if hand is not None:
            prior[1] = -np.square((self.places.numpy() - hand) / HAND_SPREAD).sum(axis=1) / 2
        # Bounded, since the tiny numbers that a softmax would make of it are slow.
        self.prior = nn.Buffer(torch.tensor(prior.clip(-12), dtype=torch.float32))
        self._channels, self._cells = channels, rows * columns
        self.size = POINTS * (2 + channels)

    def logits(self, maps: Tensor) -> Tensor:
        """(n, POINTS, cells)."""
        return self.scores(maps).reshape(-1, POINTS, self._cells) + self.prior

    def pool(self, maps: Tensor, logits: Tensor) -> Tensor:
        """(n, size): x and y of each point, and then the features at each."""
        weights = torch.softmax(logits, 2)
        found = weights @ maps.reshape(-1, self._channels, self._cells).transpose(1, 2)
        places = (weights @ self.places).reshape(-1, 2 * POINTS)
        return torch.cat([places, found.reshape(-1, POINTS * self._channels)], 1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.pool(maps, self.logits(maps))


class Student(nn.Module):
    """`encoder` turns images into features, `locate` those into a sighting, and `head` acts."""

    def __init__(self, task: TabletopRecipe):
        super().__init__()
        self.task = task
        colours, height, width = task.camera.shape
        first, *others = task.keys.network.encoder
        layers = [nn.Conv2d(colours, first, 4, 2, 1)]
        for before, after in zip([first, *others], others, strict=False):
            layers.append(nn.Conv2d(before, after, 3, 2 if len(layers) == 1 else 1, 1))
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight)
        pose = task.contract.default_pose
        hand = sightings.slopes(sightings.in_frame(task.lens.pose(pose), task.hand.position(pose)))
        on_wrist = np.array_equal(task.lens.joints, task.hand.joints)
        place = hand / task.view if on_wrist else None
        attention = Attention(others[-1], height // STRIDE, width // STRIDE, place)
        steps = [step for layer in layers for step in (layer, nn.ReLU(inplace=True))]
        self.encoder = nn.Sequential(*steps, attention)
        self.encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.locator = Mlp(self.attention.size + 10, sightings.SIZE, task.keys.network.locator)
        self.head = Head(task)
        self.view = nn.Buffer(torch.tensor(task.view, dtype=torch.float32))
        self._joints, self._scale = len(task.profile.joints), task.workplace.area.scale

    @staticmethod
    def of(policy: Policy) -> "Student":
        """The network of a policy that `sim2real train` made for an arm."""
        student = Student(TabletopRecipe.of(policy))
        student.load_from(policy)
        return student

    def load_from(self, policy: Policy, part: str = "") -> None:
        """Take the weights of a part, such as "head", or else all of them."""
        constants = onnx.load_from_string(policy.model).graph.initializer
        stored = {one.name: torch.tensor(numpy_helper.to_array(one)) for one in constants}
        for name, weight in self.named_parameters():
            if not name.startswith(part):
                continue
            if name not in stored or stored[name].shape != weight.shape:
                raise Refusal(
                    f"{policy.source} has no weights that fit '{name}'. Name a policy that "
                    "'sim2real train' made with the same kind, robot and network."
                )
            weight.data.copy_(stored[name])

    @property
    def attention(self) -> Attention:
        return cast(Attention, self.encoder[-1])

    def forward(self, observation: Tensor, image: Tensor) -> Tensor:
        return self.head(observation, self.locate(self.encoder(image), observation))

    def locate(self, features: Tensor, observation: Tensor) -> Tensor:
        return self.sighting(self.estimate(features, observation))

    def estimate(self, features: Tensor, observation: Tensor) -> Tensor:
        """(n, 6): the object's two slopes, log depth and turn, and the log odds that it is seen."""
        offsets = observation[:, : self._joints]
        turned, camera, _, hand = self.head.kinematics(offsets)
        up, height = turned[:, 6:9], camera[:, 2:3]
        # The encoders say where the hand is, so where it appears tells how the camera is off.
        hand = ((hand - camera).reshape(-1, 1, 3) @ turned.reshape(-1, 3, 3)).reshape(-1, 3)
        askew = features[:, 2:4] * self.view - hand[:, :2] / hand[:, 2:3].clamp(
            min=sightings.NEAREST
        )
        slopes = features[:, :2] * self.view - askew
        drop = slopes[:, 0:1] * up[:, 0:1] + slopes[:, 1:2] * up[:, 1:2] + up[:, 2:3]
        # One over the depth at which the ray meets the table, where the object may lie.
        table = drop * USUAL_DEPTH / torch.sqrt(height * height + 1e-3)
        jaw = (offsets * self.head.units)[:, self.head.jaw]
        known = [
            2 * slopes,
            3 * up,
            15 / self._scale * height - 2,
            10 * askew,
            3 * table + 3,
            3 * jaw,
        ]
        own = self.locator(torch.cat([features, *known], 1))
        return torch.cat([slopes + 0.1 * own[:, :2], 0.3 * own[:, 2:3], own[:, 3:]], 1)

    @staticmethod
    def sighting(estimate: Tensor) -> Tensor:
        depth = USUAL_DEPTH * torch.exp(estimate[:, 2:3])
        in_view = torch.sigmoid(2 * estimate[:, 5:6] + TRUST)
        return torch.cat([estimate[:, :2] * depth, depth, estimate[:, 3:5], in_view], 1)

    def export(self, contract: Contract) -> bytes:
        """The policy's file, once ONNX Runtime has matched torch."""
        random = torch.Generator().manual_seed(0)
        size = 2 * self._joints + 3 * self.task.places
        observations = 0.1 * torch.randn(4, size, generator=random)
        images = torch.randn(4, *self.task.camera.shape, generator=random)
        inputs = observations.numpy(), images.numpy()
        return export_network(self, contract, inputs, tolerance=TOLERANCE)
