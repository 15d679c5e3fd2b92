"""How a task is learned: its file and its robot, checked against each other."""

import contextlib
import functools
import json
from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from sim2real import schema
from sim2real.envs.config import Config
from sim2real.envs.cores import cores
from sim2real.envs.environment import Environment
from sim2real.envs.episodes import Episodes
from sim2real.envs.mirror import Mirror, Turning
from sim2real.envs.script import Trust, distrust
from sim2real.errors import Refusal, suggest
from sim2real.evaluate.task import TASKS, resolve
from sim2real.learn.keys import USUAL_KIND, LearningKeys, MethodKeys
from sim2real.learn.task_file import TaskFile
from sim2real.policy.contract import USUAL_TASKS, Contract
from sim2real.policy.observation import Observer
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.units import Quantity
from sim2real.sim.twin import Twin

if TYPE_CHECKING:  # A task is read and refused before torch is imported.
    from torch import nn

R = TypeVar("R", bound="Recipe")
FEWEST_ROBOTS = 128  # for each process; with fewer, numpy's overhead takes over
REHEARSING = 7  # robots; no other axis is likely to be that long
METHODS = {
    "ppo": "sim2real.learn.methods.ppo:Ppo",
    "sac": "sim2real.learn.methods.sac:Sac",
    "student": "sim2real.learn.methods.teaching:Student",
    "adaptation": "sim2real.learn.methods.teaching:Adaptation",
}


class Recipe(Config):
    """All that decides what is learned, apart from the seed and the budget."""

    schema: ClassVar[type[LearningKeys]]
    episodes: ClassVar[type[Episodes[Any]]] = Environment
    flies: ClassVar[bool] = False
    keys: LearningKeys
    arguments: tuple[str, ...] = ()
    """Those of `sim2real train` that name it, without any folder."""
    former: Callable[[], "Recipe"] | None = None
    """Gives what its file stood for before a shipped task changed, for a run that began then."""

    def __init__(
        self,
        keys: LearningKeys,
        profile: Profile,
        twin: Twin | None = None,
        parent: Contract | None = None,
    ):
        """With a `parent`'s contract, it goes on with a network that has no known mirrors."""
        if (odd := profile.wheels | (profile.slides & (not profile.hand))).any():
            raise Refusal(
                "Training knows only joints that turn between stops, and "
                f"'{profile.joints[odd.argmax()]}' is a wheel or a slide. Train this robot's "
                "policy in another tool, and bring it with 'sim2real import'."
            )
        self.keys, self.profile = keys, profile
        contract, self.continues = parent or self.make_contract(), parent is not None
        contract = contract.model_copy(update={"task": keys.task or contract.task})
        super().__init__(keys, profile, contract, twin)
        self.contract.require_fit(profile, "policy.period")
        keys.check(Observer(self.contract).size)

    @classmethod
    def load(
        cls: type[R],
        task: str | Path,
        robot: str | Path | None = None,
        twin: str | Path | None = None,
        changes: dict[str, Any] | None = None,
        trust: Trust = distrust,
    ) -> R:
        """Read a shipped task by name, or any other by path.

        `robot` replaces the task's own, a `twin` replaces its ranges, and `changes` are merged in.
        `trust` is asked about each Python file of terms that the task names.
        """
        return cls.from_file(TaskFile.read(task, robot, twin, changes, trust), twin=twin)

    @classmethod
    def from_file(
        cls: type[R], file: TaskFile, profile: Profile | None = None, twin: str | Path | None = None
    ) -> R:
        with _naming(file):
            own = _recipe_for(file.data)
            if not issubclass(own, cls):
                raise Refusal("This command is not for its kind of task. Name another.")
        if profile is None and not isinstance(file.data.get("robot"), str):
            # A misspelt key is the likelier cause, and validation names it.
            schema.validate(own.schema, file.data, file.source)
        profile = profile or Profile.load(file.data["robot"])
        if profile.rotors and not own.flies:
            raise Refusal(f"'{profile.name}' flies. Give it a task such as crazyflie_hover.")
        keys = schema.validate(own.schema, file.data, file.source, profile.joints)
        identified = Twin.load(twin, profile) if twin else None
        units.require_within(own.quantities(keys, profile), file.source)
        with _naming(file):
            recipe: R = own(keys, profile, identified)
        if keys.terms:
            own(keys, profile, identified).rehearse()
        recipe.arguments = file.arguments
        if file.former:
            recipe.former = functools.partial(cls.from_file, file.former, profile, twin)
        return recipe

    @classmethod
    def quantities(cls, keys: Any, profile: Profile) -> Iterator[Quantity]:
        """The physical values among its keys, each with its plausible range."""
        yield from profile.build.ranges(keys.randomization.ranges, "randomization.ranges.")

    @abstractmethod
    def make_contract(self) -> Contract:
        """From `keys` and `profile`, which is all that there is yet."""

    @property
    def method(self) -> str:
        """Its `Method`, as module:Class."""
        assert isinstance(self.keys, MethodKeys)
        return METHODS[self.keys.method]

    def mirrors(self, env: Any) -> dict[str, Mirror]:
        """For symmetric networks: "actor", "critic", "frame", "privileged", "action", "value"."""
        return {}

    def turnings(self, env: Any) -> dict[str, Turning]:
        """For the method `ppo` alone, if the robot has no front: "actor", "critic" and "action"."""
        return {}

    def primer(self) -> "nn.Module | None":
        """A fixed function of the observation, to which the network's output is added."""
        return None

    def environment(
        self, random: np.random.Generator, robots: int | None = None, **options: Any
    ) -> Any:
        """An instance of `episodes`."""
        return self.episodes(self, random, robots or self.keys.ppo.robots, **options)

    def rehearse(self) -> None:
        """Call each term, so that a mistake in a user's shows before any long work or any file.

        The terms may keep something of it, so train with another instance.
        """
        env = self.environment(np.random.default_rng(0), REHEARSING)
        for _ in range(2):
            env.step(np.zeros_like(env.observer.last_action))
            for _, event in self.events.values():
                event(env, np.arange(REHEARSING)[1::4])

    def processes(self, asked: int | None, device: str) -> int:
        """How many to train in. Refuses a number or a device that the task cannot use."""
        robots = self.keys.ppo.robots
        usual = max(1, min(cores(), robots // FEWEST_ROBOTS)) if device == "cpu" else 1
        if 2 * (processes := asked or usual) > robots:
            raise Refusal(f"ppo.robots is too few for {processes} processes. Lower --processes.")
        return processes

    def data(self) -> dict[str, Any]:
        """Its keys as plain data with no path in it, for a policy's provenance."""
        data = self.keys.model_dump(mode="json", exclude={"extends", "robot"})
        records = [own.record().model_dump(mode="json") for own in self.own_terms]
        return data | ({"terms": records} if records else {})

    def settings(self) -> dict[str, Any]:
        """Plain data that tells whether two runs learn the same."""
        data, profile = self.data(), self.profile
        method = data.get("method", "")
        unused = {"ppo": {"sac", "teacher"}, "sac": {"teacher"}}.get(method, {"sac"})
        data["rewards"]["names"] = list(self.rewards)
        for section in ("terminations", "events", "commands"):
            data[section]["names"] = list(data[section])
        data["terms"] = [script.sha256 for script in self.keys.terms]
        data["robot"] = {
            "name": profile.name,
            "joints": list(profile.joints),
            "mass": round(profile.description.mass, 6),
            "contract": json.loads(self.contract.to_json()),
            "ranges": self.ranges.model_dump(mode="json"),
        }
        return {key: value for key, value in data.items() if key not in {"minutes", *unused}}


def _recipe_for(data: dict[str, Any]) -> type[Any]:
    if (kind := str(data.get("kind", USUAL_KIND))) not in USUAL_TASKS:
        raise Refusal(f"There is no kind '{kind}'. {suggest(kind, USUAL_TASKS)}")
    task = TASKS.find(name := str(data.get("task") or USUAL_TASKS[kind]))
    if not task.training:
        raise Refusal(f"The task '{name}' does not say how it is trained. Choose another.")
    if task.goal_kinds and kind not in task.goal_kinds:
        fix = f"Set kind: {task.goal_kinds[0]}"
        raise Refusal(f"The task '{name}' is not of the kind '{kind}'. {fix}")
    return resolve(task.training)


@contextlib.contextmanager
def _naming(file: TaskFile) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{file.source}: {refusal}") from None
