"""A policy that navigates goes on learning, on a stand-in and in the places of a robot's bags."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sim2real import __version__, schema
from sim2real.adapt.finetune.actors import Retrained
from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.finetuning import Finetuning
from sim2real.adapt.finetune.parent import TOLERANCE, Parent
from sim2real.adapt.finetune.reinforcement import continuing
from sim2real.adapt.finetune.twins import twin_from
from sim2real.bags.bag_source import BagSource
from sim2real.bags.log import open_log
from sim2real.bags.surroundings import Surroundings, read_surroundings
from sim2real.envs.script import without_own_terms
from sim2real.errors import Refusal
from sim2real.evaluate.provenance import recorded_policy
from sim2real.evaluate.scenario import play_all
from sim2real.evaluate.workers import Workers
from sim2real.learn.export import export
from sim2real.learn.task_file import TaskFile, merge
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin_trust import doubt
from sim2real.tasks.navigation.learning.atlas import PLACES
from sim2real.tasks.navigation.learning.keys import NavigationKeys
from sim2real.tasks.navigation.learning.recipe import NavigationRecipe
from sim2real.tasks.navigation.learning.response import fit_response
from sim2real.tasks.navigation.trips import Trips

STEPS, RUNS = 4_000_000, 24
RECORDED = 0.4  # of the worlds
SETTINGS = {
    "network": {"estimates": []},
    "ppo": {"robots": 512, "noise": 0.15, "entropy": [0, 0], "kl": [0.01, 0.003]},
}
_FENCE = np.concatenate([PLACES[[0, -1]].ravel(), PLACES[:, [0, -1]].ravel()])


class FittedRecipe(NavigationRecipe):
    """With its parent's contract. Some worlds are what a bag saw about a place on its way."""

    def __init__(
        self, keys: NavigationKeys, profile: Profile, parent: Contract, seen: list[Surroundings]
    ):
        self._parent, self._seen = parent, seen
        super().__init__(keys, profile)

    def make_contract(self) -> Contract:
        return self._parent

    def mirrors(self, env: Any) -> dict[str, Any]:
        return {}

    def survey(self, random: np.random.Generator) -> np.ndarray:
        if not self._seen or random.random() > RECORDED:
            return super().survey(random)
        obstacles, path = self._seen[random.integers(len(self._seen))]
        start, ahead = random.choice(path, 2)
        return np.append((obstacles - start) * np.exp(-1j * np.angle(ahead - start)), _FENCE)


class NavigationFinetuning(Finetuning):
    usual_steps = STEPS

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        policy, choices, profile = self.policy, self.choices, self.profile
        if choices.method != "twin" or not self.logs:
            raise Refusal(
                f"{policy.source} navigates, and is fitted to how a robot walks in its bags. "
                "Give --bag BAG, and leave --method out."
            )
        sources = (open_log(Path(log.source), profile, choices.log_options) for log in self.logs)
        bags = [source.bag for source in sources if isinstance(source, BagSource)]
        seen = [each for each in map(read_surroundings, bags) if each and len(each.path)]
        self._walker = recorded_policy(bags[0]) if bags else None
        Trips(policy, profile, "mujoco", walker=self._walker)
        self._fitted = fit_response(self.logs, policy.period)
        own = policy.contract.provenance.get("task")
        own = own if isinstance(own, dict) else TaskFile.read("go2_navigate").data
        own = own if choices.terms else without_own_terms(own, policy.source)
        self._task = merge(own, {"stand_in": self._fitted})
        data = merge(self._task, SETTINGS) | {"robot": profile.name, "terms": choices.terms}
        keys = schema.validate(NavigationKeys, data, f"The provenance of {policy.source}")
        self._parent = Parent(policy)
        self._doubt: str | None = None
        self._recipe, self._places = FittedRecipe(keys, profile, policy.contract, seen), len(seen)

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        gain, lag = self._fitted["gain"], self._fitted["lag"]
        say(
            "It follows its goal with a gain of {:.2f} to {:.2f}, ".format(*gain)
            + "and a lag of {:.2f} to {:.2f} s.".format(*lag)
        )
        if not self._places:
            warn("The bags have no obstacles, so it learns in generated worlds alone.")
        if self.twin is None:
            say(f"Identifying from {sum(log.seconds for log in self.logs):.0f} s of bag.")
            self.twin, self._doubt = twin_from(self.logs, self.profile, warn, needed=False)
        say("Learning on the stand-in.")
        parent, noise = self._parent, np.full(3, self._recipe.keys.ppo.noise)
        self._learner = continuing(
            self._recipe, parent, lambda _: Retrained(parent), noise, self.choices.seed
        )

    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        metrics = self._learner.iterate(progress())
        self.steps = self._learner.steps
        return metrics

    def child(self) -> Policy:
        learner = self._learner
        provenance = {"version": __version__, "finetune": self.record(), "task": self._task}
        provenance["observation"] = learner.statistics.by_term()
        contract = self.policy.contract.model_copy(update={"provenance": provenance})
        inputs = learner.environment.actor_input
        model = export(learner.method.actor.mlp, contract, inputs, tolerance=TOLERANCE)
        return Policy(model, "The fine-tuned policy")

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        assert self.twin
        runs = range(self.choices.runs or RUNS)
        trips = Trips(self.policy, self.profile, "mujoco", walker=self._walker, twin=self.twin)
        before, after = play_all([(trips, runs), (replace(trips, policy=child), runs)], workers)
        caveat = "These are simulated: the whole twin walks, in generated worlds."
        return Comparison(before, after, RUNS, False, caveat, None, self._doubt or doubt(self.twin))
