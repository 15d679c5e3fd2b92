"""A teacher that sees true values learns by PPO, and then teaches something that can be deployed.

The pupil acts, so that it learns in the states that its own mistakes lead to (Ross et al., 2011).
It can only guess at what the teacher sees, so PPO may then polish it, and teach it due caution.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from rsl_rl.algorithms import Distillation
from rsl_rl.storage import RolloutStorage
from torch import Tensor, nn

from sim2real.envs.episodes import Episodes, Transition
from sim2real.envs.mirror import Mirror
from sim2real.learn.keys import MethodKeys
from sim2real.learn.methods.ppo import Ppo
from sim2real.learn.muon import Muon
from sim2real.learn.networks import MirroredMlp, Model, Seen, frozen, hidden_mirror
from sim2real.learn.ranks import Ranks

PUPIL_NOISE = 0.1  # on its actions, so that it also meets states beside its own path
POLISH_NOISE, POLISH_RATE = 0.2, 0.0002  # at the start, about those at which a teacher ends


class _Teaching(Ppo):
    keys: MethodKeys

    def __init__(self, environment: Episodes[Any], ranks: Ranks):
        super().__init__(environment, ranks)
        self.teacher, self._teaching = self.player, self.algorithm
        pupil, self.actor = self.make_pupil()
        shape = self.lesson(self.seen()).shape[1:]
        horizon, seen = self.keys.ppo.horizon, self.seen_table().select("actor")
        self._school = Distillation(
            pupil,
            self.player,
            RolloutStorage("distillation", self.robots, horizon, seen, shape, ranks.device),
            num_learning_epochs=self.keys.ppo.epochs,
            gradient_length=math.gcd(horizon, 2),
            max_grad_norm=1.0,
            **ranks.for_rsl_rl,
        )
        if self.keys.ppo.optimizer == "muon":
            self._school.optimizer = Muon([pupil], self._school.learning_rate)
        self.actor.to(ranks.device)
        if ranks.count > 1:
            self._school.broadcast_parameters()
        self._polishing = None
        if self.keys.teacher.polish:
            shared = self.algorithm.critic, self.algorithm.storage
            self._polishing = self.make_algorithm(_Exploring(self), *shared, POLISH_RATE)

    @abstractmethod
    def make_pupil(self) -> tuple[Model, nn.Module]:
        """What learns the lessons from the actor's input, and the actor that it is a part of."""

    @abstractmethod
    def lesson(self, seen: Seen) -> Tensor:
        """What the pupil should answer."""

    def collect(self, progress: float) -> list[Transition]:
        keys = self.keys.teacher
        self.algorithm = (progress >= 1 - keys.polish and self._polishing) or self._teaching
        self.player = self.algorithm.actor
        if progress < keys.share or self.algorithm is self._polishing:
            return super().collect(progress)
        storage, steps = self._school.storage, []
        with frozen(nn.ModuleList([self.player, self.actor])):
            for step in range(self.keys.ppo.horizon):
                storage.observations["actor"][step] = (seen := self.seen())["actor"]
                storage.privileged_actions[step] = self.lesson(seen)
                action = self.actor(seen)
                action += PUPIL_NOISE * torch.randn_like(action)
                steps.append(self.step(action))
        return steps

    def learn(self, progress: float) -> dict[str, float]:
        keys, school = self.keys.teacher, self._school
        if progress < keys.share:
            school.student.update_normalization(self.algorithm.storage.observations.flatten(0, 1))
            return super().learn(progress / keys.share)
        if self.algorithm is self._polishing:
            return super().learn(float(np.interp(progress, (1 - keys.polish, 1), (0.5, 1))))
        for group in school.optimizer.param_groups:
            group["lr"] = float(
                np.interp(progress, (keys.share, 1 - keys.polish), keys.learning_rate)
            )
        return {"pupil/loss": school.update()[0]["behavior"]}

    def state(self) -> dict[str, Any]:
        stages = {"ppo": self._teaching, "pupil": self._school, "polish": self._polishing}
        return {name: stage.save() for name, stage in stages.items() if stage}

    def restore(self, state: dict[str, Any]) -> None:
        self._teaching.load(state["ppo"], None, strict=True)
        if self._polishing and "polish" in state:
            self._polishing.load(state["polish"], None, strict=True)
        self._school.student.load_state_dict(state["pupil"]["student_state_dict"])
        self._school.optimizer.load_state_dict(state["pupil"]["optimizer_state_dict"])


class _Exploring(Model):
    """A deployable actor as a Gaussian policy, for PPO. It keeps its own scaling."""

    def __init__(self, method: _Teaching):
        seen = method.seen_table()
        super().__init__(
            seen, "actor", method.joints, (), None, POLISH_NOISE, obs_normalization=False
        )
        self.mlp = method.actor

    def get_latent(self, obs: Seen, *_: Any, **__: Any) -> Any:
        return obs


class Student(_Teaching):
    """The student copies the teacher's actions (Lee et al., 2020)."""

    def make_player(self) -> Model:
        widths, ends = self.keys.network.actor, self.ends("critic", "action")
        return Model(self.seen_table(), "critic", self.joints, widths, ends, self.keys.ppo.noise)

    def make_pupil(self) -> tuple[Model, nn.Module]:
        widths, ends = self.keys.network.actor, self.ends("actor", "action")
        student = Model(self.seen_table(), "actor", self.joints, widths, ends)
        return student, student

    def lesson(self, seen: Seen) -> Tensor:
        return self.teacher(seen)


class Adaptation(_Teaching):
    """RMA (Kumar et al., 2021): the teacher acts on a code of the true values, and is deployed
    with a module that infers that code from the recent history."""

    def __init__(self, environment: Episodes[Any], ranks: Ranks):
        self._newest = torch.from_numpy(environment.newest)
        super().__init__(environment, ranks)

    def make_player(self) -> Model:
        if self.mirrors:
            self.mirrors["code"] = hidden_mirror(self.keys.teacher.latent)
            self.mirrors["coded"] = Mirror.join([self.mirrors["frame"], self.mirrors["code"]])
        return _Coding(self, len(self._newest), self.keys.network.actor)

    def make_pupil(self) -> tuple[Model, nn.Module]:
        widths, ends = self.keys.network.actor, self.ends("actor", "code")
        module = Model(self.seen_table(), "actor", self.keys.teacher.latent, widths, ends)
        return module, _Adapting(module, self.teacher, self._newest)

    def lesson(self, seen: Seen) -> Tensor:
        return self.teacher.get_latent(seen)[:, len(self._newest) :]


class _Coding(Model):
    """Acts on the newest frame and on its encoder's code of the true values."""

    def __init__(self, method: Adaptation, frame: int, widths: Sequence[int]):
        self._frame, keys = frame, method.keys
        self._coded = frame + keys.teacher.latent
        network = {
            "class_name": MirroredMlp,
            "widths": widths,
            "ends": method.ends("coded", "action"),
        }
        ends = method.ends("critic", "action")
        super().__init__(
            method.seen_table(),
            "critic",
            method.joints,
            widths,
            ends,
            keys.ppo.noise,
            network_cfg=network,
        )
        sizes = self.obs_dim - frame, keys.teacher.latent, keys.teacher.encoder
        self.encoder = MirroredMlp(*sizes, method.ends("privileged", "code"), gain=1.0)

    def get_latent(self, obs: Seen, *_: Any, **__: Any) -> Tensor:
        scaled = super().get_latent(obs)
        return torch.cat([scaled[:, : self._frame], self.encoder(scaled[:, self._frame :])], dim=1)

    def _get_latent_dim(self) -> int:
        return self._coded


class _Adapting(nn.Module):
    def __init__(self, module: Model, teacher: Model, newest: Tensor):
        super().__init__()
        self.module, self.teacher, self._newest = module, teacher, nn.Buffer(newest)

    def forward(self, seen: Seen) -> Tensor:
        scaling, part = self.teacher.obs_normalizer, slice(len(self._newest))
        frame = seen["actor"][:, self._newest] - scaling.mean[part]
        frame = frame / (scaling.std[part] + scaling.eps)
        return self.teacher.mlp(torch.cat([frame, self.module(seen)], dim=1))
