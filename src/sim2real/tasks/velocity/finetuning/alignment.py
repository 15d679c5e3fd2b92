"""Aligning what a walking policy makes of its IMU and encoders, in simulation and in a bag."""

import torch
from torch import Tensor

from sim2real.adapt.domain.discrepancy import discrepancy
from sim2real.adapt.domain.gaps import Gaps
from sim2real.adapt.finetune.actors import Retrained
from sim2real.adapt.finetune.parent import Parent
from sim2real.errors import Refusal
from sim2real.evaluate.gap.measure import PROPRIOCEPTION, Gap
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin
from sim2real.tasks.velocity.finetuning.offline import Lessons
from sim2real.tasks.velocity.finetuning.transitions import Transitions
from sim2real.tasks.velocity.finetuning.twin_recipe import TwinRecipe

ROBOTS, STEPS, SETTLING = 128, 250, 25
RUNS = 8  # into which the robots are grouped for the gap
HELD_OUT, PIECE = 5, 50  # Every fifth piece of so many steps is kept to measure the gap on.
ALIGNED = 128  # samples of each side in a batch
WEIGHT = 0.3


class WalkingAlignment(Lessons):
    """Every weight learns: to act on simulated steps as the parent does, with a first hidden
    layer that is distributed on the recorded steps as it is on those."""

    rate = 5e-4

    def __init__(
        self,
        steps: Transitions,
        parent: Parent,
        seed: int,
        policy: Policy,
        profile: Profile,
        method: str,
    ):
        super().__init__(steps, parent, seed)
        recorded = self.observations()
        *hidden, _ = parent.layers(recorded[:2])
        if not hidden:
            raise Refusal(f"{policy.source} has no hidden layer to align. Use --method twin.")
        self.child: Retrained = Retrained(parent)
        held = torch.arange(len(recorded)) // PIECE % HELD_OUT == HELD_OUT // 2
        self._recorded, self._held_out = recorded[~held], recorded[held]
        walks = self._simulate(policy, profile)
        self._runs = [part.flatten(0, 1) for part in walks[: ROBOTS // 4].chunk(RUNS)]
        self._simulated = walks[ROBOTS // 4 :].flatten(0, 1)
        self.answers = parent(self._simulated).numpy()
        self._spread = float(self.answers.var(axis=0).mean())
        self._discrepancy = discrepancy(method, hidden[0].shape[1])

    def draw(self) -> Tensor:
        return self._simulated

    def loss(self, x: Tensor, answers: Tensor) -> Tensor:
        recorded = self._recorded[torch.randint(len(self._recorded), (ALIGNED,))]
        features, *_, actions = self.child.network.layers(torch.cat([x, recorded]))
        apart = self._discrepancy(features[: len(x)][:ALIGNED], features[len(x) :])
        return (actions[: len(x)] - answers).square().mean() / self._spread + WEIGHT * apart

    @torch.no_grad()
    def gaps(self) -> Gaps:
        """The parent's and the child's, on recorded steps and robots that neither learned from."""

        def gap(network: Parent) -> Gap:
            own, *runs = (network.layers(x)[0].numpy() for x in (self._held_out, *self._runs))
            return Gap.between(own, runs)

        return Gaps(*({PROPRIOCEPTION: gap(x)} for x in (self.child.parent, self.child.network)))

    def _simulate(self, policy: Policy, profile: Profile) -> Tensor:
        """(robots, steps, size): the parent on training's robots, each with a stretch of the
        recorded goals, since a walk is only like another that has the same goal."""
        recipe = TwinRecipe(policy, Twin.load_or_nominal(None, profile))
        world = recipe.environment(self._random, ROBOTS)
        first, seen = self._random.integers(len(self.steps), size=ROBOTS), []
        for step in range(SETTLING + STEPS):
            seen.append(torch.from_numpy(world.actor_input))
            world.command.goal[:] = self.steps.goals[(first + step) % len(self.steps)]
            world.step(self.child.parent(seen[-1]).numpy())
        return torch.stack(seen[SETTLING:], dim=1)
