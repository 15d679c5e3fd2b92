"""Learning to hover, and to race."""

from typing import Any

from sim2real.envs.keys import Listed
from sim2real.envs.mirror import AXIAL, VECTOR, Mirror, Turning, turned
from sim2real.envs.symmetry import frame_from, history_mirror, mirrors_of
from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Contract
from sim2real.robot.flight_keys import AXES
from sim2real.robot.state import GRAVITY
from sim2real.tasks.flight.learning.airframes import Airframes
from sim2real.tasks.flight.learning.commands import Hovering, Racing
from sim2real.tasks.flight.learning.keys import FlightKeys
from sim2real.tasks.flight.learning.terms import HOVER, RACE

_AXES, _FLAT = Mirror.signed(1, -1, 1, -1), Mirror.signed(1, -1)
_MIRRORS = {
    **dict.fromkeys(("level_velocity", "goal_offset", "projected_gravity"), VECTOR),
    **dict.fromkeys(("last_action", "last_target"), _AXES),
    "angular_velocity": AXIAL,
    "gates": Mirror.join([VECTOR, VECTOR] * 4),
    "gate_approach": Mirror.join([VECTOR, _FLAT]),
    "poles": Mirror.join([_FLAT] * 3),
    "nearest_obstacle": Mirror.join([VECTOR] * 3),
    "fence": Mirror.join([_FLAT, Mirror.same(2)]),
}
_QUARTERS = {
    **dict.fromkeys(("level_velocity", "goal_offset"), turned(0, size=3)),
    **dict.fromkeys(("projected_gravity", "angular_velocity"), turned(0, size=3)),
    **dict.fromkeys(("last_action", "last_target"), turned(1, size=4)),
    "gates": turned(*range(0, 24, 3), size=24),
    "gate_approach": turned(size=5),
    "poles": turned(0, 2, 4, size=6),
    "nearest_obstacle": turned(0, 3, 6, size=9),
    "fence": turned(0, size=4),
}


class FlightRecipe(Recipe):
    schema, episodes, flies = FlightKeys, Airframes, True
    keys: FlightKeys

    def make_contract(self) -> Contract:
        keys, profile = self.keys.policy, self.profile
        if not (flight := profile.flight):
            raise Refusal(f"This task is flown, and '{profile.name}' has no rotors. Name another.")
        weight = round(GRAVITY * profile.description.mass, 4)
        rates = [round(keys.agility * most, 3) for most in flight.rates]
        action: dict[str, Any] = {"effort_joints": AXES[:1], "velocity_joints": AXES[1:]}
        action["scale"] = [round(flight.thrust[1] - weight, 4), *(most / 2 for most in rates)]
        action["target_range"] = [list(flight.thrust), *([-most, most] for most in rates)]
        data = keys.model_dump(mode="json", exclude_none=True, exclude={"agility"})
        data |= {"robot": profile.name, "goal": {"kind": self.keys.kind}, "joints": AXES}
        data |= {"default_pose": [weight, 0, 0, 0], "kp": 0, "kd": 0, "action": action}
        return Contract.parse(data, "policy")

    def usual_terminations(self) -> Listed:
        return {"time_out": {"time_out": True, "every": 8}, "crashed": {}}

    def usual_events(self) -> Listed:
        return {"start": {}}

    def mirrors(self, env: Any) -> dict[str, Mirror]:
        return mirrors_of(env, frame_from(_MIRRORS, env.observer), _AXES)


class HoverRecipe(FlightRecipe):
    terms = HOVER

    def command(self, env: Any) -> Hovering:
        return Hovering(env)

    def usual_events(self) -> Listed:
        return super().usual_events() | {"move_goal": {"every": [2, 5]}}


class RaceRecipe(FlightRecipe):
    terms = RACE

    def command(self, env: Any) -> Racing:
        return Racing(env, self.keys.generated)

    def usual_terminations(self) -> Listed:
        return super().usual_terminations() | {"finished": {}}

    def turnings(self, env: Any) -> dict[str, Turning]:
        """It flies as if it faced through the next gate, and so knows a track from every side."""
        observer = env.observer
        names = [term.term for term in observer.contract.observation]
        if "gates" not in names or self.keys.method != "ppo":
            return {}
        x = sum(observer.term_sizes[: names.index("gates")]) + 3
        frame, heading = frame_from(_QUARTERS, observer), (env.newest[x], env.newest[x + 1])
        privileged = Mirror.same(env.critic_input.shape[1] - len(frame))
        return {
            "actor": Turning(history_mirror(frame, observer), heading),
            "critic": Turning(Mirror.join([frame, privileged]), (x, x + 1)),
            "action": Turning(_QUARTERS["last_action"], heading),
        }
