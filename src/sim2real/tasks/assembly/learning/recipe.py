"""Learning to insert, and to drive a screw."""

import math
from typing import Any

import numpy as np

from sim2real.envs.keys import Listed
from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Contract
from sim2real.robot.contact.part import HAND_AXES
from sim2real.runtime.assembling_sequence import PACE, TURNING
from sim2real.tasks.assembly.learning.command import Assembling
from sim2real.tasks.assembly.learning.keys import AssemblyKeys
from sim2real.tasks.assembly.learning.terms import TERMS
from sim2real.tasks.assembly.learning.workbenches import Workbenches

NEARBY, BEARING = 0.07, 15.0  # m and degrees about the standing pose, in which the arm feels alike
LONGEST_STEP = 0.0025  # s
BELOW = 0.04  # m under the standing tool, where the hole is until it is said to be elsewhere


class AssemblyRecipe(Recipe):
    schema, episodes, terms = AssemblyKeys, Workbenches, TERMS
    keys: AssemblyKeys

    def make_contract(self) -> Contract:
        keys, part, profile = self.keys.policy, self.keys.part, self.profile
        if not ((spring := profile.compliance) and (hand := profile.hand)):
            raise Refusal(
                f"This task is done by feel, and '{profile.name}' does not give way. "
                "Add the key 'compliance' to its profile: see docs/contact.md."
            )
        if keys.period / self.keys.physics.substeps > LONGEST_STEP + 1e-9:
            least = math.ceil(keys.period / LONGEST_STEP)
            raise Refusal(f"Contact needs short steps. Set physics.substeps to {least} or more.")
        slack, twist = np.divide(spring.pull, spring.stiffness).round(5).tolist()
        aside, lean = part.error[0] + slack, math.radians(keys.lean_degrees)
        step = [PACE * hand.speed * keys.period] * 3 + [TURNING * keys.period] * 3
        ends = [[-aside, aside]] * 2 + [[-part.deepest - slack, part.start + slack]]
        action: dict[str, Any] = {"relative": True, "clip": 1, "joints": HAND_AXES[:5]}
        action |= {"scale": np.round(step, 6).tolist(), "reach": [slack] * 3 + [twist] * 3}
        action["target_range"] = np.round(ends + [[-lean, lean]] * 3, 5).tolist()
        x, y, z = hand.position(profile.keys.poses.stand).round(3).tolist()
        radius, bearing = math.hypot(x, y), math.degrees(math.atan2(y, x))
        heights = hand.low[2] + part.deepest, z - part.start - part.error[1]
        if heights[0] > heights[1]:
            raise Refusal("The part leaves no room under the hand. Raise that in poses.stand.")
        region = {
            "radius": [round(radius - NEARBY, 3), round(radius + NEARBY, 3)],
            "bearing_degrees": [round(bearing - BEARING), round(bearing + BEARING)],
            "height": np.round(heights, 4).tolist(),
        }
        default = [x, y, float(np.clip(round(z - BELOW, 3), *region["height"]))]
        data = keys.model_dump(mode="json", exclude_none=True, exclude={"lean_degrees"})
        data |= {"goal": {"kind": "assembly", "default": default, "region": region}}
        data |= {"robot": profile.name, "joints": HAND_AXES, "default_pose": 0, "kp": 0, "kd": 0}
        return Contract.parse(data | {"action": action, "part": part.model_dump()}, "policy")

    def command(self, env: Any) -> Assembling:
        return Assembling(env)

    def usual_terminations(self) -> Listed:
        return {"time_out": {"time_out": True}, "ended": {}}

    def usual_events(self) -> Listed:
        return {"lay_out": {}}
