"""The student's training: it learns to see what the teacher is told, and to act as that does."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.learn.muon import Muon
from sim2real.policy.camera import normalize
from sim2real.robot.state import Array, Pixels
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.imitation import Imitation, tensor
from sim2real.tasks.tabletop.learning.student import STRIDE, USUAL_DEPTH, Student
from sim2real.tasks.tabletop.terms import Env

HORIZON = 4  # steps of every robot between two updates
ABSENT = 0.03  # share of the frames without the object, so that the student can tell
WEIGHTS = {"action": 3.0, "direction": 20.0, "depth": 10.0, "turn": 1.0, "place": 0.3, "seen": 0.5}


class Distillation(Imitation):
    """The student's head is the teacher, and stays as it is. The rest of it learns."""

    def __init__(self, environment: Env, student: Student, cameras: Cameras):
        self.student, self._task = student, student.task
        self._keys, self._cameras = student.task.keys.student, cameras
        student.head.requires_grad_(False)
        convolutions = [layer.weight for layer in student.encoder if isinstance(layer, nn.Conv2d)]
        hidden = convolutions + student.locator.hidden
        optimizer = Muon([student.encoder, student.locator], self._keys.learning_rate[0], hidden)
        super().__init__(environment, self._keys.memory, optimizer, HORIZON)
        self._errors: list[Array] = []

    def actions(self) -> tuple[Array, Array]:
        environment, student = self.environment, self.student
        absent = self._random.random(environment.robots) < ABSENT
        frames = self._cameras.frames(environment.command.scene, absent)
        pixels, observation = frames.pixels, tensor(environment.actor_input)
        truth = tensor(environment.command.sighting)
        found = student.locate(student.encoder(self.images(pixels)), observation)
        master, pupil = (student.head(observation, one).numpy() for one in (truth, found))
        shown = ~absent & (np.abs(frames.places[:, 0]) < 1).all(axis=1)
        shown &= environment.command.sighting[:, sightings.IN_VIEW][:, 0] > 0
        self._errors.append((found - truth)[:, sightings.POSITION].norm(dim=1).numpy()[shown])
        self.memory.add(
            frames=pixels,
            places=frames.places,
            shown=shown,
            observation=environment.actor_input,
            sighting=environment.command.sighting,
            action=master,
        )
        return master, np.where(absent[:, None], master, pupil)

    def learn(
        self, progress: float, penalty: Callable[[], Tensor] | None = None
    ) -> dict[str, float]:
        """`penalty` adds to the loss of each batch."""
        keys, sums = self._keys, dict.fromkeys(WEIGHTS, 0.0)
        self._set_rate(keys.learning_rate, progress)
        updates = max(1, round(keys.reuse * HORIZON * self.robots / keys.batch))
        for _ in range(updates):
            losses = self._losses(self.batch())
            total = torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
            self._descend(total + penalty() if penalty else total)
            for name, loss in losses.items():
                sums[name] += loss.item() / updates
        errors, self._errors = np.concatenate([np.zeros(0), *self._errors]), []
        typical = {"error_mm": 1000 * float(np.median(errors))} if len(errors) else {}
        return {f"{name}_loss": value for name, value in sums.items()} | typical

    def batch(self) -> dict[str, np.ndarray]:
        return self.memory.sample(self._keys.batch, self._random)

    def images(self, pixels: Pixels) -> Tensor:
        """The encoder's input. Channels come last in memory, where convolutions are fastest."""
        camera = self._task.camera
        if camera.channels != "rgb" or np.ndim(camera.mean) or np.ndim(camera.std):
            return torch.from_numpy(normalize(pixels, camera))
        values = torch.from_numpy(pixels).permute(0, 3, 1, 2).float()
        return values.sub_(255 * camera.mean).div_(255 * camera.std)

    def _losses(self, batch: dict[str, np.ndarray]) -> dict[str, Tensor]:
        student, images = self.student, self.images(batch.pop("frames"))
        known = {name: tensor(values) for name, values in batch.items()}
        if self._task.keys.looks and (jitter := self._keys.jitter):
            gain, offset = 2 * jitter * (2 * torch.rand(2, len(images), 1, 1, 1) - 1)
            images = images.mul_(1 + gain / 2).add_(offset)
        maps = student.encoder[:-1](images)
        logits = student.attention.logits(maps)
        features = student.attention.pool(maps, logits)
        estimate = student.estimate(features, known["observation"])

        shown, truth = known["shown"], known["sighting"]
        depth = truth[:, 2:3].clamp(min=sightings.NEAREST)
        # Whether it is in view has a loss of its own, and so is no excuse for another action.
        found = torch.cat([student.sighting(estimate)[:, :-1], truth[:, sightings.IN_VIEW]], 1)
        pairs = {
            "action": (student.head(known["observation"], found), known["action"], 0.1),
            "direction": (estimate[:, :2], truth[:, :2] / depth, 0.01),
            "depth": (estimate[:, 2:3], torch.log(depth / USUAL_DEPTH), 0.02),
            "turn": (estimate[:, 3:5], truth[:, sightings.TURN], 0.3),
        }
        losses = {
            name: (shown * _huber(ours, theirs, beta).mean(1)).mean()
            for name, (ours, theirs, beta) in pairs.items()
        }
        surprise = -(self._cells(known["places"]) * logits[:, :2].log_softmax(2)).sum(2)
        losses["place"] = (shown * surprise[:, 0] + surprise[:, 1]).mean()
        losses["seen"] = nn.functional.binary_cross_entropy_with_logits(2 * estimate[:, 5], shown)
        return losses

    def _cells(self, places: Tensor) -> Tensor:
        """(n, 2, cells): each place shared among the four cells about it."""
        counts = torch.tensor(self._task.camera.size) / STRIDE
        inside = places.clamp(1 / counts - 1, 1 - 1 / counts)
        apart = (inside[:, :, None] - self.student.attention.places).abs_() * (counts / 2)
        shares = (1 - apart).clamp_(min=0)
        return shares[..., 0] * shares[..., 1]


def _huber(ours: Tensor, theirs: Tensor, beta: float) -> Tensor:
    return nn.functional.smooth_l1_loss(ours, theirs, reduction="none", beta=beta)
