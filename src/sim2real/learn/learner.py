"""A task's method on its environment, one rollout and one update at a time."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sim2real import __version__
from sim2real.errors import Refusal
from sim2real.learn.environment import Environment, Step
from sim2real.learn.export import export
from sim2real.learn.methods.method import Method
from sim2real.learn.methods.ppo import Ppo
from sim2real.learn.methods.sac import Sac
from sim2real.learn.methods.teaching import Adaptation, Student
from sim2real.learn.primer import Primed
from sim2real.learn.ranks import ALONE, Ranks
from sim2real.learn.recovery import RecoveryEnvironment
from sim2real.learn.statistics import InputStatistics
from sim2real.learn.task import Task
from sim2real.sim.parameters import TRAINING

METHODS: dict[str, Callable[[Environment, Ranks], Method]] = {
    "ppo": Ppo,
    "sac": Sac,
    "student": Student,
    "adaptation": Adaptation,
}


class Learner:
    def __init__(
        self,
        task: Task,
        seed: int,
        steps: int = 0,
        ranks: Ranks = ALONE,
        shares: dict[str, float] | None = None,
    ):
        """`steps` were taken before and a curriculum reached `shares`, if the run is resumed."""
        self.task, self.seed, self.steps, self.ranks = task, seed, steps, ranks
        ppo = task.keys.ppo
        robots = ppo.robots // ranks.count
        if robots < 2 or robots * ppo.horizon < ppo.batches:
            raise Refusal(f"ppo.robots is too few to share among {ranks.count} ranks. Raise it.")
        random = np.random.default_rng([TRAINING, seed, steps, ranks.rank])
        torch.manual_seed(int(random.integers(2**63)))
        self.environment = self.make_environment(random, robots, shares)
        self.statistics = InputStatistics(self.environment.observer)
        self.method = self.make_method()

    def make_environment(
        self, random: np.random.Generator, robots: int, shares: dict[str, float] | None
    ) -> Environment:
        kind = RecoveryEnvironment if self.task.keys.kind == "recovery" else Environment
        return kind(self.task, random, self._difficulty(), robots, shares)

    def make_method(self) -> Method:
        return METHODS[self.task.keys.method](self.environment, self.ranks)

    @property
    def actor(self) -> torch.nn.Module:
        actor, primer = self.method.actor, self.method.primer
        return Primed(actor, primer) if primer else actor

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect and learn once, `progress` (0 to 1) of the way through the run. Gives metrics."""
        physics, environment = self.task.keys.physics, self.environment
        coarse = progress < physics.coarse_share
        environment.fleet.set_substeps(physics.coarse_substeps if coarse else physics.substeps)
        environment.difficulty = self._difficulty()
        began = time.perf_counter()
        steps = self.method.collect(progress)
        collected = time.perf_counter()
        self.statistics.add(environment.critic_input[:, : environment.observer.frame_size])
        metrics = self.method.learn(progress) | self._metrics(steps)
        metrics["seconds/collecting"] = collected - began
        metrics["seconds/learning"] = time.perf_counter() - collected
        self.steps += self.ranks.count * len(steps) * len(steps[0].reward)

        shares = environment.curriculum.shares()
        metrics |= {f"curriculum/{name}": share for name, share in shares.items()}
        metrics = dict(zip(metrics, self.ranks.mean(list(metrics.values())), strict=True))
        environment.curriculum.restore({name: metrics[f"curriculum/{name}"] for name in shares})
        return metrics

    def state(self) -> dict[str, Any]:
        """Tensors and plain values only, so that it loads without running code."""
        shares = self.environment.curriculum.shares()
        return self.method.state() | {"statistics": self.statistics.state(), "curriculum": shares}

    def restore(self, state: dict[str, Any]) -> None:
        self.method.restore(state)
        self.statistics.restore(state["statistics"])

    def export(self, **made: Any) -> bytes:
        """The policy's file. `made` goes into its provenance, beside what the learner knows."""
        task, environment = self.task, self.environment
        provenance = {
            "version": __version__,
            "seed": self.seed,
            "steps": self.steps,
            "processes": self.ranks.count,
            "engine": "mujoco",
            "ranges": environment.curriculum.randomizer.reached(environment.difficulty),
            "curriculum": {n: round(s, 3) for n, s in environment.curriculum.shares().items()},
            "task": task.keys.model_dump(mode="json", exclude={"extends", "robot"}),
            "observation": self.statistics.by_term(),
        }
        contract = task.contract.model_copy(update={"provenance": provenance | made})
        return export(self.actor, contract, environment.actor_input, self.ranks.device)

    def _difficulty(self) -> float:
        curriculum = self.task.keys.curriculum
        return float(np.interp(self.steps, (0, curriculum.steps), (curriculum.start, 1)))

    def _metrics(self, steps: list[Step]) -> dict[str, float]:
        period, names = self.task.contract.period, self.task.rewards.names
        error, goal = np.mean([(step.error, step.goal) for step in steps], axis=0)
        terms = np.mean([step.terms for step in steps], axis=0)
        return {
            "task/reward": np.mean([step.reward for step in steps]) / period,
            "task/tracking": max(0.0, 1 - error / goal) if goal else 0.0,
            "task/falls_per_minute": np.mean([step.fell for step in steps]) * 60 / period,
            "task/difficulty": self.environment.difficulty,
            **{f"reward/{name}": value for name, value in zip(names, terms, strict=True)},
        }
