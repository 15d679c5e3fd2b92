"""What an environment is made of: a robot, a contract, a command and lists of named terms."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np

from sim2real import schema
from sim2real.envs.catalogue import Catalogue, Function, Terms
from sim2real.envs.keys import EnvironmentKeys, Event, Listed, Term, Termination
from sim2real.envs.own_terms import OwnTerms
from sim2real.envs.randomization import training_ranges
from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import nominal
from sim2real.sim.twin import Twin

T = TypeVar("T", bound=Term)


class Config(ABC):
    """A task subclasses this. Its file's `terminations` and `events` change the usual ones."""

    terms: ClassVar[Catalogue]
    least_reward: ClassVar[float] = -math.inf
    """For each second before a failure. With 0, failing is never a way out of penalties."""
    takes_commands: ClassVar[bool] = False
    """Whether its `Command` calls the command terms."""

    def __init__(
        self, keys: EnvironmentKeys, profile: Profile, contract: Contract, twin: Twin | None
    ):
        self.keys, self.profile, self.contract = keys, profile, contract
        self.ranges = training_ranges(profile, keys.randomization, twin)
        self.centre = twin.parameters if twin else nominal(profile)
        """The robot that the ranges grow from."""
        terms, self.own_terms = Catalogue(self.terms), [OwnTerms(script) for script in keys.terms]
        for own in self.own_terms:
            own.add_to(terms)
        rewards = {n: terms.reward.bind(n, term, "rewards") for n, term in keys.rewards.items()}
        self.rewards = {name: rewards[name] for name, term in keys.rewards.items() if term.weight}
        self.weights = np.array([keys.rewards[name].weight for name in self.rewards])
        if not np.any(self.weights > 0):
            raise Refusal("No reward has a positive weight, so falling at once is best. Add one.")
        usual = self.usual_terminations(), keys.terminations
        self.terminations = _bound(terms.termination, Termination, "terminations", *usual, 1)
        self.events = _bound(terms.event, Event, "events", self.usual_events(), keys.events, 2)
        if keys.commands and not self.takes_commands:
            raise Refusal("This kind of task draws its own goals. Remove 'commands'.")
        self.commands = _bound(terms.command, Term, "commands", {}, keys.commands, 3)
        self.privileged = {name: terms.privileged.find(name) for name in keys.critic}
        if keys.randomization.torque_cap.range[1] > 1:
            raise Refusal(
                "randomization.torque_cap.range is a share of the limit. Keep it within 1."
            )

    @abstractmethod
    def command(self, env: Any) -> Any:
        """The `Command` of this `Environment`, whose physics and observer are ready."""

    def usual_terminations(self) -> Listed:
        return {"time_out": {"time_out": True}}

    def usual_events(self) -> Listed:
        """In the order in which they happen. One of a task's own must place the robots."""
        return {"randomize_robot": {}, "cap_torque": {}}

    def scene(self, random: np.random.Generator) -> dict[str, Any]:
        """The keywords of `BatchPhysics` that say what surrounds the robot."""
        return {}

    def observer(self, robots: int, random: np.random.Generator) -> Observer:
        return Observer(self.contract, robots)


def _bound(
    terms: Terms, kind: type[T], section: str, usual: Listed, own: Listed, given: int
) -> dict[str, tuple[T, Function]]:
    bound = {}
    for name, keys in (usual | own).items():
        if keys is None:
            terms.find(name)
            continue
        term = schema.validate(kind, (usual.get(name) or {}) | keys, f"{section}.{name}")
        bound[name] = term, terms.bind(name, term, section, given)
    return bound
