"""Drawing planted mistakes that cost much of the score, or little of it."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from sim2real.bench.check.planted import KINDS, MILD_KINDS, Mistake, plant
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import nominal
from sim2real.tasks.velocity.course import STANDARD
from sim2real.tasks.velocity.rough_walk import rough_walks
from sim2real.tasks.velocity.walk import Walking

SEVERE_FACTOR, MILD_FACTOR = 20, 3  # by which a scale is wrong at most
DRAWS = 12  # for one policy and kind, before going on to the next
HARMLESS = 0.75  # of the unspoilt score
_BRIEF = dataclasses.replace(STANDARD, goal_seconds=2.0)

Planted = tuple[str, Mistake, Policy]
"""A policy's name, a mistake, and the policy with it."""


def severe_mistakes(
    policies: dict[str, Policy], scores: dict[str, float], profile: Profile, seed: int
) -> Iterator[Planted]:
    """Distinct mistakes that at least halve the score, taking kinds and policies in turn."""
    draws, drawn = _Draws(profile, np.random.default_rng(seed), SEVERE_FACTOR), -1
    while len(draws.seen) > drawn:
        drawn = len(draws.seen)
        for (name, policy), kind in itertools.product(policies.items(), KINDS):
            for mistake, spoilt, rough in draws.of(policy, kind):
                # Most draws are harmless, and a rough walk shows that twenty times as fast.
                if rough > HARMLESS * scores[name]:
                    continue
                if Walking(spoilt, profile, "mujoco", "nominal").play(0).score <= scores[name] / 2:
                    yield name, mistake, spoilt
                    break


def mild_mistakes(
    policies: dict[str, Policy], scores: dict[str, float], profile: Profile, seed: int
) -> Iterator[Planted]:
    """Distinct wrong scales that leave over half the score in a rough walk, by kind in turn."""
    draws, found = _Draws(profile, np.random.default_rng([seed, 1]), MILD_FACTOR), True
    while found:
        found = False
        for kind, (name, policy) in itertools.product(MILD_KINDS, policies.items()):
            for mistake, spoilt, rough in draws.of(policy, kind):
                if rough > scores[name] / 2:
                    found = True
                    yield name, mistake, spoilt
                    break


@dataclasses.dataclass
class _Draws:
    profile: Profile
    random: np.random.Generator
    factor: float
    seen: set[str] = dataclasses.field(default_factory=set)

    def of(self, policy: Policy, kind: str) -> Iterator[tuple[Mistake, Policy, float]]:
        """New mistakes, each with its policy and the score of a rough walk."""
        profile = self.profile
        for _ in range(DRAWS):
            mistake = plant(kind, policy.contract, profile, self.random, self.factor)
            if mistake and (contract := mistake.contract).to_json() not in self.seen:
                self.seen.add(contract.to_json())
                (walk,) = rough_walks(policy.model, profile, nominal(profile), _BRIEF, [contract])
                yield mistake, Policy(policy.model, policy.source, contract), walk[0]
