"""A policy that navigates goes on learning, on a stand-in and in the places of a robot's bags."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.continued import Continued
from sim2real.adapt.finetune.twins import twin_from
from sim2real.bags.bag_source import BagSource
from sim2real.bags.log import open_log
from sim2real.bags.surroundings import Surroundings, read_surroundings
from sim2real.errors import Refusal
from sim2real.evaluate.provenance import recorded_policy
from sim2real.evaluate.scenario import play_all
from sim2real.evaluate.workers import Workers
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
_FENCE = np.concatenate([PLACES[[0, -1]].ravel(), PLACES[:, [0, -1]].ravel()])


class FittedRecipe(NavigationRecipe):
    """With its parent's contract. Some worlds are what a bag saw about a place on its way."""

    def __init__(
        self, keys: NavigationKeys, profile: Profile, parent: Contract, seen: list[Surroundings]
    ):
        super().__init__(keys, profile, None, parent)
        self._seen = seen

    def survey(self, random: np.random.Generator) -> np.ndarray:
        if not self._seen or random.random() > RECORDED:
            return super().survey(random)
        obstacles, path = self._seen[random.integers(len(self._seen))]
        start, ahead = random.choice(path, 2)
        return np.append((obstacles - start) * np.exp(-1j * np.angle(ahead - start)), _FENCE)


class NavigationFinetuning(Continued):
    usual_steps = STEPS

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        policy, choices, profile = self.policy, self.choices, self.profile
        if not self.logs:
            raise Refusal(
                f"{policy.source} navigates, and is fitted to how a robot walks in its bags. "
                "Give --bag BAG."
            )
        sources = (open_log(Path(log.source), profile, choices.log_options) for log in self.logs)
        bags = [source.bag for source in sources if isinstance(source, BagSource)]
        seen = [each for each in map(read_surroundings, bags) if each and len(each.path)]
        self._walker = recorded_policy(bags[0]) if bags else None
        Trips(policy, profile, "mujoco", walker=self._walker)
        self._fitted = fit_response(self.logs, policy.period)
        keys = self.keys(NavigationKeys, "go2_navigate", {"stand_in": self._fitted})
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
        self.begin(self._recipe)

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        assert self.twin
        runs = range(self.choices.runs or RUNS)
        trips = Trips(self.policy, self.profile, "mujoco", walker=self._walker, twin=self.twin)
        before, after = play_all([(trips, runs), (replace(trips, policy=child), runs)], workers)
        caveat = "These are simulated: the whole twin walks, in generated worlds."
        return Comparison(before, after, RUNS, False, caveat, None, self._doubt or doubt(self.twin))
