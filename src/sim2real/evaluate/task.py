"""The seam between the stack and one task. docs/extending.md builds a task on it.

Every command loads each task's `Task`, so its module imports what is slow inside the methods.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.registry import Registry

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


TERRAIN_HELP = "the simulated ground: flat, rough:0.05 (m), slope:15 (degrees) or steps:0.08 (m)"
WORLD_HELP = (
    "obstacles: an SDF, MJCF or URDF file, clutter:7, thicket:7, rooms:7 or wall:3; "
    "or gates: a YAML file, race, race:7 or track:7"
)
START_HELP = "X,Y,YAW in m and rad: where in the world the robot starts, as in --start=-2,3,1.57"
NAMES: Mapping[str, Any] = {
    "type": lambda text: [name.strip() for name in text.split(",")],
    "action": "extend",
}
"""The keywords of a flag that takes several names, with commas or by being given again."""


@dataclass(frozen=True)
class Launch:
    """What a user has chosen for a run through the nodes."""

    policy: "Policy"
    profile: "Profile"
    engine: str  # empty on hardware
    look: str
    episode: int


class Task:
    """Only `scenario` is required. With it alone, `eval` and `check` count successes."""

    goal_kinds: tuple[str, ...] = ()
    """What a contract's goal.kind may be, if not any."""
    training = ""
    """How it is learned: a `learn.recipe.Recipe` class, as module:Class."""
    finetuning = ""
    """How `finetune` fits its policies to a robot: a `Finetuning` class, as module:Class."""
    demonstrations = ""
    """What `dataset` simulates: an `evaluate.teaching.Teacher` class, as module:Class."""
    evaluation = "sim2real.evaluate.evaluation:Evaluation"
    """What `eval` plays and shows, as module:Class."""
    own_robots: Mapping[str, str] = MappingProxyType({})
    """Its own choices of `eval --robots`, each with what stands for `evaluation` then."""
    examiner = "sim2real.evaluate.check.examiner:Examiner"
    """What `check` asks of a policy, and how it looks for a mistake, as module:Class."""
    usual_world = ""
    """That of a simulator's run, if the user names none."""
    eval_flags: Mapping[str, Mapping[str, Any]] = MappingProxyType({})
    """Its own flags of `sim2real eval`, each with the keywords of `add_argument`."""

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        """How episodes are played and scored, within what the policy was trained for."""
        raise NotImplementedError

    def plan(self, launch: Launch) -> Mapping[str, Any]:
        """Refuse what cannot run, before any process starts. Returns the simulator's settings."""
        return {}

    def pilot(self, route: "Route") -> "Pilot":
        """What gives the goals and keeps the score in `run --course`. Or raise a Refusal."""
        raise Refusal("This policy's task has no course. Leave it out, and score it with eval.")

    @property
    def has_course(self) -> bool:
        return type(self).pilot is not Task.pilot

    def shipped_policy(self, profile: "Profile") -> str:
        """The name of the policy that this robot runs if the user names none, if it is for this."""
        return ""


TASKS = Registry("sim2real.tasks", Task, "task", "tasks/*/plugin.py:TASK")


def task_of(policy: "Policy") -> Task:
    name = policy.contract.task_name
    if name not in TASKS.names:
        raise Refusal(
            f"{policy.source} is for the task '{name}', which is not installed. Install the "
            f"package that adds it, or set the contract's task to one of: {', '.join(TASKS.names)}."
        )
    task, kind = TASKS.find(name), policy.contract.goal.kind
    if task.goal_kinds and kind not in task.goal_kinds:
        raise Refusal(
            f"{policy.source} has goal.kind '{kind}', and its task '{name}' takes "
            f"{' or '.join(task.goal_kinds)}. Correct one of the two keys in its contract."
        )
    return task


def resolve(part: str) -> Any:
    """The class that a task names as module:Class."""
    try:
        return pkgutil.resolve_name(part)
    except (ImportError, AttributeError, ValueError) as error:
        raise Refusal(
            f"A task's {part} does not load ({error}). Repair or uninstall that package."
        ) from error
