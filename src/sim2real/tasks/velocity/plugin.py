"""The velocity task, as the registry finds it."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.task import NAMES, TERRAIN_HELP, Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile
    from sim2real.tasks.velocity.course import Course


class Velocity(Task):
    """Following a velocity along a course. A variant needs only its own `courses`."""

    goal_kinds = ("velocity",)
    training = "sim2real.tasks.velocity.recipe:VelocityRecipe"
    finetuning = "sim2real.tasks.velocity.finetuning.walking:WalkingFinetuning"
    evaluation = "sim2real.tasks.velocity.evaluation:VelocityEvaluation"
    own_robots = MappingProxyType(
        {"troubles": "sim2real.tasks.velocity.trouble_evaluation:TroubleEvaluation"}
    )
    examiner = "sim2real.tasks.velocity.examiner:VelocityExaminer"
    eval_flags = MappingProxyType(
        {
            "sweep": {
                **NAMES,
                "metavar": "NAME",
                "help": "delay, payload, friction, strength or push; several with commas; or all",
            },
            "troubles": {
                **NAMES,
                "metavar": "NAME",
                "help": "with --robots troubles, only these: names, seen or held_out",
            },
            "no-ladder": {
                "action": "store_true",
                "help": "with --robots troubles, do not search for the level at which it falls",
            },
            "course": {"default": "standard", "help": "standard (the default) or short"},
            "terrain": {"metavar": "T", "default": "flat", "help": TERRAIN_HELP},
            "reference": {
                "metavar": "E",
                "help": "the engine for transfer ratios (default: mujoco)",
            },
        }
    )

    def courses(self) -> Mapping[str, "Course"]:
        """By name. A verdict and `check` go by the one called standard."""
        from sim2real.tasks.velocity.course import COURSES

        return COURSES

    def course(self, name: str) -> "Course":
        if name not in (courses := self.courses()):
            raise Refusal(f"There is no course '{name}'. {suggest(name, courses)}")
        return courses[name]

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        """A policy that was trained for low speeds is judged at those."""
        from sim2real.runtime.wiring import limits_for
        from sim2real.tasks.velocity.walk import Walking

        walking = Walking(policy, profile, engine)
        cap = limits_for(profile, policy.contract).goal
        return replace(walking, course=self.course("standard").within(cap, policy.contract.goal))

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.velocity.pilot import CoursePilot

        return CoursePilot(self.course(route.course), route)

    def shipped_policy(self, profile: "Profile") -> str:
        return f"{profile.name}_walk" if profile.feet else ""


TASK = Velocity()
