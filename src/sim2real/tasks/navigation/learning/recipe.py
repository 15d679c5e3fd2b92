"""Learning to navigate, in generated worlds."""

import numpy as np

from sim2real.envs.keys import Listed
from sim2real.envs.mirror import PLANAR as REFLECTED
from sim2real.envs.mirror import Mirror
from sim2real.envs.symmetry import frame_from, mirrors_of
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import PLANAR, Contract
from sim2real.policy.visits import SECTORS
from sim2real.safety.braking import CREEP
from sim2real.sim.worlds.generated import SEEDED
from sim2real.tasks.navigation.learning.atlas import outlines
from sim2real.tasks.navigation.learning.keys import NavigationKeys
from sim2real.tasks.navigation.learning.stand_in import Journeys, StandIn
from sim2real.tasks.navigation.learning.terms import TERMS


class NavigationRecipe(Recipe):
    schema, terms, episodes = NavigationKeys, TERMS, StandIn
    keys: NavigationKeys

    def make_contract(self) -> Contract:
        keys, (forward, sideways, turning) = self.keys.policy, self.profile.keys.limits.goal
        scale = [round(keys.speed * forward, 3), min(sideways, CREEP), turning]
        ends = [[0, scale[0]], *([-most, most] for most in scale[1:])]
        data = keys.model_dump(mode="json", exclude_none=True, exclude={"speed"})
        data |= {"robot": self.profile.name, "goal": {"kind": "navigation"}, "joints": PLANAR}
        data["action"] = {"scale": scale, "target_range": ends, "velocity_joints": PLANAR}
        return Contract.parse(data | {"default_pose": 0, "kp": 0, "kd": 0}, "policy")

    def survey(self, random: np.random.Generator) -> np.ndarray:
        """The obstacles of a new world."""
        names, odds = zip(*self.keys.worlds.items(), strict=True)
        return outlines(SEEDED[random.choice(names, p=np.divide(odds, sum(odds)))](random))

    def command(self, env: StandIn) -> Journeys:
        return Journeys(env)

    def usual_terminations(self) -> Listed:
        return super().usual_terminations() | {"arrived": {}, "touched": {}, "stuck": {}}

    def usual_events(self) -> Listed:
        return {"start_anywhere": {}}

    def mirrors(self, env: StandIn) -> dict[str, Mirror]:
        rays, ring = self.keys.policy.depth_rays.count, _reversed(SECTORS)
        known = {
            "depth_rays": _reversed(rays),
            "visits": Mirror.join([Mirror.same(1), ring, ring]),
            "goal_bearing": Mirror.signed(1, -1, 1),
            **dict.fromkeys(("joint_velocity", "last_action", "last_target"), REFLECTED),
        }
        return mirrors_of(env, frame_from(known, env.observer), REFLECTED)


def _reversed(count: int) -> Mirror:
    return Mirror(np.arange(count)[::-1], np.ones(count))
