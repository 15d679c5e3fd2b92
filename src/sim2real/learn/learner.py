"""A task's method on its environment, one rollout and one update at a time."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sim2real import __version__
from sim2real.envs.episodes import Episodes, Transition
from sim2real.errors import Refusal
from sim2real.evaluate.task import resolve
from sim2real.learn.methods.method import Method
from sim2real.learn.products import in_haste
from sim2real.learn.ranks import ALONE, Ranks
from sim2real.learn.recipe import Recipe
from sim2real.learn.statistics import InputStatistics
from sim2real.sim.parameters import TRAINING


class Learner:
    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        steps: int = 0,
        ranks: Ranks = ALONE,
        shares: dict[str, float] | None = None,
        make_method: Callable[[Episodes[Any], Ranks], Method] | None = None,
    ):
        """`steps` were taken before and a curriculum reached `shares`, if the run is resumed."""
        self.recipe, self.seed, self.steps, self.ranks = recipe, seed, steps, ranks
        ppo = recipe.keys.ppo
        robots = ppo.robots // ranks.count
        if robots < 2 or robots * ppo.horizon < ppo.batches:
            raise Refusal(f"ppo.robots is too few to share among {ranks.count} ranks. Raise it.")
        random = np.random.default_rng([TRAINING, seed, steps, ranks.rank])
        torch.manual_seed(int(random.integers(2**63)))
        first = recipe.environment(
            random,
            robots,
            difficulty=self._difficulty(),
            severity=self._severity(),
            shares=shares,
            warp=ranks.warp,
        )
        self.statistics = InputStatistics(first.observer)
        self.method: Method = (make_method or resolve(recipe.method))(first, ranks)

    @property
    def environment(self) -> Episodes[Any]:
        return self.method.environment

    @in_haste()
    def iterate(self, progress: float) -> dict[str, float]:
        """Collect and learn once, `progress` (0 to 1) of the way through the run. Gives metrics."""
        self.method.prepare(progress)
        (environment := self.environment).prepare(progress)
        environment.difficulty, environment.severity = self._difficulty(), self._severity()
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
        recipe, environment = self.recipe, self.environment
        provenance = {
            "version": __version__,
            "seed": self.seed,
            "steps": self.steps,
            "processes": self.ranks.count,
            **environment.provenance(),
            "curriculum": {n: round(s, 3) for n, s in environment.curriculum.shares().items()},
            "task": recipe.data(),
            "observation": self.statistics.by_term(),
        }
        provenance |= self.method.provenance() | made
        return self.method.export(recipe.contract.model_copy(update={"provenance": provenance}))

    def _difficulty(self) -> float:
        curriculum = self.recipe.keys.curriculum
        return float(np.interp(self.steps, (0, curriculum.steps), (curriculum.start, 1)))

    def _severity(self) -> float:
        return float(np.interp(self.steps, self.recipe.keys.curriculum.faults, (0, 1)))

    def _metrics(self, steps: list[Transition]) -> dict[str, float]:
        environment = self.environment
        own = environment.command.metrics() | {"difficulty": environment.difficulty}
        own["reward"] = np.mean([step.reward for step in steps]) / environment.period
        terms = zip(self.recipe.rewards, np.mean([step.terms for step in steps], 0), strict=True)
        metrics = {f"{self.method.stage}/{name}": value for name, value in own.items()}
        return metrics | {f"reward/{name}": value for name, value in terms}
