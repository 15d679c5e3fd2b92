"""Where a policy is tried, and playing its episodes there on all cores."""

import copy
import importlib.util
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, TypeVar

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.tally import Episode, Tally
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.out_of_distribution import beyond
from sim2real.sim.parameters import TUNING, Parameters
from sim2real.sim.twin import Twin
from sim2real.sim.worlds.world import EMPTY, World

ROBOTS = ("nominal", "field", "beyond")
Progress = Callable[[int, int], None]
"""Is told how many episodes have ended, and of how many."""
S = TypeVar("S", bound="Scenario")


@dataclass(frozen=True)
class Scenario:
    """A policy in one engine, on one kind of robot. Episode n draws all from (stream, n).

    A task's own class gives `play`. It goes to other processes, and so must pickle.
    """

    policy: Policy
    profile: Profile
    engine: str = "pybullet"
    robots: str = "field"
    _: KW_ONLY
    stream: int = TUNING
    twin: Twin | None = None  # It stands for the nominal robot, and its ranges for the field.
    world: World = EMPTY  # `play` gives it to its SimulatedRobot.
    watch: Callable[[ControlLoop], None] | None = None  # is called at each state, to show it
    tally: ClassVar[type[Tally[Any]]] = Tally
    kinds: ClassVar[tuple[str, ...]] = ROBOTS  # of robots
    batch: ClassVar[int] = 1
    """The most episodes that a worker gets at once. It loads the policy anew for each batch."""

    def __post_init__(self) -> None:
        self.policy.contract.require_fit(self.profile, self.policy.source)
        if (robots := self.robots) not in self.kinds:
            raise Refusal(f"There are no '{robots}' robots. {suggest(robots, self.kinds)}")
        find_engine(self.engine)
        self.world.require_room(self.profile)

    def play(self, number: int) -> Episode:
        """On `robot(number)`. It always ends alike, on one machine with the same engines."""
        raise NotImplementedError

    def watched(self, loop: ControlLoop) -> ControlLoop:
        """`play` passes its loop through this, so that views and videos can show the episode."""
        if loop.robot.world is not self.world:
            raise Refusal("This policy's task does not set up a world. Leave --world out.")
        loop.watch = self.watch
        return loop

    def robot(self, number: int) -> Parameters:
        twin = self.twin or Twin.load_or_nominal(None, self.profile)
        if self.robots == "nominal":
            return twin.parameters
        return (beyond(twin) if self.robots == "beyond" else twin).robot(number, self.stream)

    @property
    def is_sample(self) -> bool:
        """Whether its episodes differ from each other."""
        return True

    @property
    def conditions(self) -> dict[str, str]:
        """What tells it from the others in a table."""
        return {"engine": self.engine, "robots": self.robots}

    def __str__(self) -> str:
        own = [f"{value} {key}" for key, value in self.conditions.items()][2:]
        return ", ".join([self.robots, self.engine, *own])

    def on(self: S, robot: Parameters) -> S:
        """With this as the one robot."""
        twin = replace(Twin.load_or_nominal(None, self.profile), parameters=robot)
        return replace(self, robots="nominal", twin=twin)

    def under(self: S, contract: Contract) -> S:
        """With the same network, run by another contract."""
        return replace(self, policy=Policy(self.policy.model, self.policy.source, contract))

    def selecting(self: S, task: str) -> S:
        """With this one of the contract's `goal.tasks` selected."""
        policy = copy.copy(self.policy)
        policy.select(task)
        return replace(self, policy=policy)


def usual_engine() -> str:
    """MuJoCo, or PyBullet where MuJoCo is not installed."""
    try:
        find_engine("mujoco")
    except Refusal:
        if importlib.util.find_spec("pybullet"):
            return "pybullet"
        raise
    return "mujoco"


def play_all(
    asked: Sequence[tuple[Scenario, Sequence[int]]],
    workers: Workers,
    progress: Progress = lambda done, total: None,
) -> list[Tally[Any]]:
    """A tally of each scenario's episodes of those numbers, however many workers there are."""
    places, batches = [], []
    for place, (scenario, numbers) in enumerate(asked):
        size = min(scenario.batch, math.ceil(len(numbers) / (2 * workers.jobs)))
        for first in range(0, len(numbers), size):
            places.append(place)
            batches.append((scenario, numbers[first : first + size]))
    tallies = [scenario.tally(scenario, []) for scenario, _ in asked]
    done, total = 0, sum(len(numbers) for _, numbers in asked)
    progress(done, total)
    for place, episodes in zip(places, workers.map(_play, batches), strict=True):
        tallies[place].episodes.extend(episodes)
        progress(done := done + len(episodes), total)
    return tallies


def play_on(
    scenario: Scenario,
    robots: Sequence[Parameters],
    workers: Workers,
    tasks: Sequence[int] = (0,),
    first: int = 0,
) -> Tally[Any]:
    """An episode on each robot, numbered from `first`. They take turns among `tasks`, by index."""
    asked, names = [], scenario.policy.tasks
    for i, robot in enumerate(robots):
        own = scenario.selecting(names[tasks[i % len(tasks)]]) if names else scenario
        asked.append((own.on(robot), [first + i]))
    return scenario.tally(scenario, [tally.episodes[0] for tally in play_all(asked, workers)])


def _play(batch: tuple[Scenario, Sequence[int]]) -> list[Episode]:
    return list(map(batch[0].play, batch[1]))
