"""PPO from rsl-rl on the walking environment, one rollout and one update at a time."""

from typing import Any

import numpy as np
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from sim2real.learn import mirror, privileged
from sim2real.learn.environment import Environment
from sim2real.learn.mirror import Mirror
from sim2real.learn.networks import Model
from sim2real.learn.statistics import InputStatistics
from sim2real.learn.task import Task
from sim2real.sim.parameters import TRAINING

Ends = tuple[Mirror, Mirror] | None


class Learner:
    def __init__(self, task: Task, seed: int, steps: int = 0):
        """`steps` were taken before, so a resumed run meets new robots at its own difficulty."""
        self.task, self.seed, self.steps = task, seed, steps
        keys, ppo, joints = task.keys, task.keys.ppo, len(task.profile.joints)
        random = np.random.default_rng([TRAINING, seed, steps])
        torch.manual_seed(int(random.integers(2**63)))
        self.environment = Environment(task, random, self._difficulty())
        self.statistics = InputStatistics(self.environment.observer)
        seen = self._observations()
        actor_ends, critic_ends = self._mirrors()
        self.actor = Model(seen, "actor", joints, keys.network.actor, actor_ends, ppo.noise)
        self._ppo = PPO(
            self.actor,
            Model(seen, "critic", 1, keys.network.critic, critic_ends),
            RolloutStorage("rl", ppo.robots, ppo.horizon, seen, [joints]),
            num_learning_epochs=ppo.epochs,
            num_mini_batches=ppo.batches,
            gamma=ppo.discount,
            lam=ppo.gae_lambda,
            use_clipped_value_loss=False,
        )

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect and learn once, `progress` (0 to 1) of the way through the run. Gives metrics."""
        keys, ppo, environment = self.task.keys, self._ppo, self.environment
        physics = keys.physics
        coarse = progress < physics.coarse_share
        environment.fleet.set_substeps(physics.coarse_substeps if coarse else physics.substeps)
        environment.difficulty = self._difficulty()
        ppo.entropy_coef = float(np.interp(progress, (0, 1), keys.ppo.entropy))
        ppo.desired_kl = float(np.interp(progress, (0, 1), keys.ppo.kl))

        steps = []
        with torch.no_grad():
            seen = self._observations()
            for _ in range(keys.ppo.horizon):
                step = environment.step(ppo.act(seen).numpy())
                seen = self._observations()
                reward = torch.from_numpy(step.reward).float()
                extras = {"time_outs": torch.from_numpy(step.timed_out)}
                ended = torch.from_numpy(step.fell | step.timed_out)
                ppo.process_env_step(seen, reward, ended, extras)
                steps.append(step)
            ppo.compute_returns(seen)
        inputs = ppo.storage.observations["critic"].flatten(0, 1).numpy()
        self.statistics.add(inputs[:, : environment.observer.frame_size])
        losses, state = ppo.update()
        self.steps += len(inputs)

        period = self.task.contract.period
        error, goal = np.mean([(step.error, step.goal) for step in steps], axis=0)
        terms = np.mean([step.terms for step in steps], axis=0)
        metrics = {
            "task/reward": np.mean([step.reward for step in steps]) / period,
            "task/tracking": max(0.0, 1 - error / goal) if goal else 0.0,
            "task/falls_per_minute": np.mean([step.fell for step in steps]) * 60 / period,
            "task/difficulty": environment.difficulty,
            "ppo/learning_rate": state["Optimizer/learning_rate"],
            "ppo/noise": state["Model/mean_policy_std"],
            **{f"ppo/{name}_loss": value for name, value in losses.items()},
            **{f"reward/{n}": v for n, v in zip(self.task.rewards.names, terms, strict=True)},
        }
        return {name: float(value) for name, value in metrics.items()}

    def state(self) -> dict[str, Any]:
        """Tensors and plain values only, so that it loads without running code."""
        return {"ppo": self._ppo.save(), "statistics": self.statistics.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._ppo.load(state["ppo"], None, strict=True)
        self.statistics.restore(state["statistics"])

    def _difficulty(self) -> float:
        curriculum = self.task.keys.curriculum
        return float(np.interp(self.steps, (0, curriculum.steps), (curriculum.start, 1)))

    def _observations(self) -> TensorDict:
        actor, critic = self.environment.actor_input, self.environment.critic_input
        groups = {"actor": torch.from_numpy(actor), "critic": torch.from_numpy(critic)}
        return TensorDict(groups, batch_size=[len(actor)])

    def _mirrors(self) -> tuple[Ends, Ends]:
        task = self.task
        if not task.keys.network.mirror:
            return None, None
        body = mirror.body_mirror(task.profile, task.contract.default_pose)
        frame = mirror.frame_mirror(task.contract, body.joints, task.keys.gait.frequency)
        secrets = [privileged.find(name).mirror(body) for name in task.keys.critic]
        return (
            (mirror.history_mirror(frame, self.environment.observer), body.joints),
            (Mirror.join([frame, *secrets]), Mirror.same(1)),
        )
