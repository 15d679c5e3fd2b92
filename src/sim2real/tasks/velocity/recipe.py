"""Learning to follow a velocity on two legs or four."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.envs import faults  # noqa: F401 (It registers its terms.)
from sim2real.envs.environment import Environment
from sim2real.envs.keys import Listed
from sim2real.envs.mirror import Mirror
from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Contract
from sim2real.policy.plausible import require_plausible
from sim2real.policy.terms import CLOCKS, JOINT_TERMS
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.units import Quantity, Span
from sim2real.sim.twin import Twin
from sim2real.tasks.velocity import soles, stairs, symmetry  # noqa: F401 (they register terms)
from sim2real.tasks.velocity.command import VelocityCommand
from sim2real.tasks.velocity.gait import Gait
from sim2real.tasks.velocity.keys import PolicyKeys, VelocityKeys
from sim2real.tasks.velocity.legged_gym import TERMS

if TYPE_CHECKING:
    from torch import nn

TIME_OUT: Listed = {"time_out": {"time_out": True, "every": 12}}
STIFFNESS = 1.1  # peak torques for each rad: about what Unitree gives the G1's legs
DAMPING = 0.035  # s × kp


class VelocityRecipe(Recipe):
    schema, terms, least_reward, takes_commands = VelocityKeys, TERMS, 0.0, True
    keys: VelocityKeys

    def __init__(self, keys: VelocityKeys, profile: Profile, twin: Twin | None = None):
        super().__init__(keys, profile, twin)
        self.gait = Gait(keys.gait, profile, self.contract.default_pose)

    @classmethod
    def quantities(cls, keys: VelocityKeys, profile: Profile) -> Iterator[Quantity]:
        yield from profile.build.goal("goals.limit", keys.goals.limit)
        yield from super().quantities(keys, profile)
        yield Quantity("goals.seconds", keys.goals.seconds, Span(0, 600, units.SECONDS))
        yield Quantity("episode.push_every", keys.episode.push_every, Span(0, 1000, units.SECONDS))
        yield Quantity("gait.idle_below", keys.gait.idle_below, Span(0, 1, units.SPEED))
        yield Quantity("terrain.slope", keys.terrain.slope or None, Span(1, 40, units.DEGREES))

    def make_contract(self) -> Contract:
        keys, profile = self.keys, self.profile
        data = keys.policy.model_dump(mode="json", exclude_none=True, exclude={"drives"})
        clock = {"frequency": keys.gait.frequency, "idle_below": keys.gait.idle_below}
        for term in data["observation"]:
            if term["term"] == "gait_clock":
                if clock.keys() & term.keys():
                    raise Refusal("gait_clock follows the 'gait' section. Set its options there.")
                term.update(clock)
            elif term["term"] in CLOCKS:
                term.setdefault("frequency", keys.gait.frequency)
        _drive(data, keys.policy, profile)
        data.setdefault("default_pose", profile.keys.poses.stand.tolist())
        goal: dict[str, Any] = {"kind": keys.kind, "limit": keys.goals.limit_for(profile).tolist()}
        if len(keys.gait.tasks) > 1:
            goal["tasks"] = keys.gait.tasks
            if all(term["term"] != "task" for term in data["observation"]):
                data["observation"].append({"term": "task"})
        data.update(robot=profile.name, joints=profile.joints, goal=goal)
        contract = Contract.parse(data, "policy")
        require_plausible(contract, profile, "policy")
        _require_allowed(contract, profile)
        return contract

    def command(self, env: Environment[Any]) -> VelocityCommand:
        return VelocityCommand(env, self.keys, self.gait)

    def usual_terminations(self) -> Listed:
        return TIME_OUT | {"bad_orientation": {}, "too_low": {}}

    def usual_events(self) -> Listed:
        push = {"every": self.keys.episode.push_every}
        return super().usual_events() | {"start_standing": {}, "push": push}

    def scene(self, random: np.random.Generator) -> dict[str, Any]:
        whole = self.keys.physics.whole_body or "collision" in self.rewards
        return {"uneven": self.keys.terrain.uneven, "whole_body": whole}

    def mirrors(self, env: Environment[Any]) -> dict[str, Mirror]:
        return symmetry.mirrors(env, self.keys.gait.frequency) if self.keys.network.mirror else {}

    def primer(self) -> "nn.Module | None":
        from sim2real.tasks.velocity.primer import Primer

        return Primer(self.gait, self.contract, self.profile) if self.keys.gait.primer else None


def _drive(data: dict[str, Any], keys: PolicyKeys, profile: Profile) -> None:
    """Fill in which joints the contract drives and observes, and the gains that are left out."""
    held = ~profile.in_legs & (keys.drives == "legs")
    if held.any():
        legs = np.compress(~held, profile.joints).tolist()
        data["action"].setdefault("joints", legs)
        for term in data["observation"]:
            if term["term"] in JOINT_TERMS:
                term.setdefault("joints", legs)
    limits, standing = profile.keys.limits, profile.keys.standing
    torque = np.minimum(profile.allowed.torque, profile.build.moment)
    kp = np.where(held, standing.kp, np.minimum(STIFFNESS * torque, limits.kp))
    kd = np.minimum(DAMPING * np.array(data.setdefault("kp", kp.round(3).tolist())), limits.kd)
    data.setdefault("kd", np.where(held, standing.kd, kd).round(3).tolist())


def _require_allowed(contract: Contract, profile: Profile) -> None:
    limits, allowed, zero = profile.keys.limits, profile.allowed, np.zeros(len(profile.joints))
    for key, lows, highs in (
        ("kp", zero, limits.kp),
        ("kd", zero, limits.kd),
        ("default_pose", allowed.lower, allowed.upper),
    ):
        values = getattr(contract, key)
        for name, value, low, high in zip(profile.joints, values, lows, highs, strict=True):
            if not low <= value <= high:
                raise Refusal(
                    f"policy.{key} of '{name}' is {value:g}, outside the profile's limits. "
                    f"Choose a value from {low:g} to {high:g}."
                )
