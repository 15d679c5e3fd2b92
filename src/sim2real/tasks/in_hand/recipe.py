"""Learning to turn a cube in the hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sim2real.envs.environment import Environment
from sim2real.envs.keys import Listed
from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Contract
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.units import Quantity, Span, keys_of
from sim2real.safety.servo_limiter import JOINT_PACE, LONGEST_STEP
from sim2real.sim.cubes import cube_at, palm_of
from sim2real.tasks.in_hand.command import Rotating
from sim2real.tasks.in_hand.keys import InHandKeys
from sim2real.tasks.in_hand.terms import TERMS


class InHandRecipe(Recipe):
    schema, terms = InHandKeys, TERMS
    keys: InHandKeys

    @classmethod
    def quantities(cls, keys: InHandKeys, profile: Profile) -> Iterator[Quantity]:
        move = Span(0, profile.build.longest_move, units.RADIANS)
        yield from keys_of(keys.policy, "policy.", profile.joints, step=move, reach=move)
        yield from super().quantities(keys, profile)

    def make_contract(self) -> Contract:
        """Its targets stay within what the safety monitor passes, so training need not model it."""
        policy, profile = self.keys.policy, self.profile
        palm_of(profile)
        if not profile.has_servos:
            raise Refusal(
                f"A hand learns on position servos that hold, and '{profile.name}' has none. "
                "Give its profile actuators.servo, and 'safe_state: {mode: hold}'."
            )
        allowed, margin = profile.allowed, profile.stop_margin
        targets = np.column_stack([allowed.lower + margin, allowed.upper - margin])
        if policy.target_range is not None:
            targets = policy.target_range.clip(targets[:, :1], targets[:, 1:])
        rates = np.minimum(profile.keys.limits.target_rate, JOINT_PACE * allowed.speed)
        clip = np.min(rates * min(policy.period, LONGEST_STEP) / policy.step)
        action = {"scale": policy.step, "reach": policy.reach, "target_range": targets.tolist()}
        data = policy.model_dump(
            mode="json", exclude_none=True, include={"period", "observation", "history"}
        )
        data |= {"robot": profile.name, "joints": profile.joints, "goal": {"kind": self.keys.kind}}
        pose = policy.default_pose
        data |= {"default_pose": profile.keys.poses.stand if pose is None else pose}
        data |= {"kp": profile.servo.kp, "kd": profile.servo.kd}
        data["action"] = action | {"relative": True, "clip": round(0.99 * float(clip), 4)}
        return Contract.parse(data, "policy")

    def command(self, env: Environment[Any]) -> Rotating:
        return Rotating(env, self.keys.cubes)

    def usual_terminations(self) -> Listed:
        return {"time_out": {"time_out": True, "every": 8}, "object_lost": {}}

    def usual_events(self) -> Listed:
        return super().usual_events() | {"lay_cube": {}}

    def scene(self, random: np.random.Generator) -> dict[str, Any]:
        """With the largest and heaviest cube, from which `lay_cube` makes the others."""
        edge, mass = self.keys.cubes.edge[1], self.keys.cubes.mass[1]
        return {"whole_body": True, "layout": cube_at(palm_of(self.profile), edge, mass)}
