"""Episodes of an arm at its table, through the estimator, the sequence and the safety monitor."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.judge import Judge
from sim2real.evaluate.results import Interval, rate_interval
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import tabletop
from sim2real.sim.beyond import beyond
from sim2real.sim.engine import find_engine
from sim2real.sim.looks import find_look
from sim2real.sim.parameters import TUNING, Parameters
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin

ENGINES = ("mujoco", "pybullet")
ROBOTS = ("nominal", "field", "beyond")
QUICK_STAND = 0.8  # s. The monitor's slow start is then over, as it is after any standing up.
BATCH = 10  # The most episodes in one task for a worker, which loads the policy anew for each.


@dataclass(frozen=True)
class Setting:
    """Where a policy is tried. Episode n draws its robot, layout and look from (stream, n)."""

    policy: Policy
    profile: Profile
    engine: str = "pybullet"
    robots: str = "field"
    look: str = "unseen"
    stream: int = TUNING
    twin: Twin | None = None  # It stands for the nominal robot, and its ranges for the field.

    def __post_init__(self) -> None:
        tabletop.require_table(self.profile)
        self.policy.contract.require_fit(self.profile, self.policy.source)
        if self.engine not in ENGINES:
            raise Refusal(
                f"No engine '{self.engine}' has a table and a camera. "
                f"{suggest(self.engine, ENGINES)}"
            )
        if self.robots not in ROBOTS:
            raise Refusal(f"There are no '{self.robots}' robots. {suggest(self.robots, ROBOTS)}")
        find_engine(self.engine)
        find_look(self.look, 0, self.stream)

    @property
    def kind(self) -> str:
        return self.policy.contract.goal.kind

    @contextlib.contextmanager
    def episode(self, number: int, quick: bool = False) -> Iterator[ControlLoop]:
        """The loop of that episode, with the arm in its standing pose and not yet armed.

        Scoring is `quick`: it cuts short the move to the pose that the arm is in already. A bag of
        such an episode would not replay.
        """
        robot = SimulatedRobot(
            find_engine(self.engine),
            self._quick_profile if quick else self.profile,
            self._robot(number),
            seed=number,
            pose=self.profile.keys.poses.stand,
            layout=tabletop.layout(self.kind, number, self.stream),
            look=find_look(self.look, number, self.stream),
        )
        with contextlib.closing(robot):
            yield ControlLoop(robot, self.policy, frame_offset=number)

    @functools.cached_property
    def _quick_profile(self) -> Profile:
        keys = self.profile.keys
        standing = keys.standing.model_copy(update={"seconds": QUICK_STAND})
        return replace(self.profile, keys=keys.model_copy(update={"standing": standing}))

    def _robot(self, number: int) -> Parameters:
        twin = self.twin or Twin.load_or_nominal(None, self.profile)
        if self.robots == "nominal":
            return twin.parameters
        return (beyond(twin) if self.robots == "beyond" else twin).robot(number, self.stream)


def run_episode(
    loop: ControlLoop, watch: Callable[[Judge], None] | None = None, seconds: float = math.inf
) -> Judge:
    """Start the policy and judge it, to the end or for `seconds`. `watch` sees each state."""
    robot, hand = loop.robot, loop.robot.profile.hand
    assert robot.layout and hand
    judge = Judge(robot.layout)
    if robot.layout.goal is not None:
        loop.sequence.goals.request(robot.layout.goal, loop.now)
    loop.start()
    begin = loop.now
    while True:
        judge.add(loop.now - begin, robot.tabletop, hand.position(robot.joint_positions))
        if not loop.sequence.armed or loop.monitor.fault:
            judge.fault()
        if watch:
            watch(judge)
        if judge.done or judge.seconds >= seconds:
            return judge
        loop.step()


@dataclass(frozen=True)
class Episode:
    number: int
    layout: tabletop.Layout
    failure: str | None  # as the judge names it; None for a success
    fault: str | None  # why the safety monitor stopped the arm
    error: float  # m, at the end
    nearest: float  # m, from the hand to the object
    seconds: float
    clamps: dict[str, int]
    clamped_share: float


def play(setting: Setting, number: int, seconds: float = math.inf) -> Episode:
    """The same episode always ends alike, on one machine with the same engines."""
    with setting.episode(number, quick=True) as loop:
        judge = run_episode(loop, seconds=seconds)
    limiter, fault = loop.monitor.limiter, loop.monitor.fault
    return Episode(
        number,
        judge.layout,
        judge.failure,
        None if fault is None else str(fault),
        judge.error,
        judge.nearest,
        judge.seconds,
        dict(limiter.clamps),
        limiter.clamped_states / max(limiter.states, 1),
    )


@dataclass(frozen=True)
class Tally:
    """A setting's episodes 0 to N − 1."""

    setting: Setting
    episodes: list[Episode]

    @property
    def scores(self) -> list[int]:
        return [int(episode.failure is None) for episode in self.episodes]

    @property
    def score(self) -> float:
        """The success rate."""
        return sum(self.scores) / len(self.episodes)

    @property
    def interval(self) -> Interval:
        return rate_interval(sum(self.scores), len(self.episodes))

    @property
    def failures(self) -> dict[str, int]:
        """How many episodes failed in each way, the most common first."""
        return dict(Counter(e.failure for e in self.episodes if e.failure).most_common())

    @property
    def faults(self) -> list[str]:
        return [episode.fault for episode in self.episodes if episode.fault]

    @property
    def error(self) -> float:
        """m, the median at the episodes' ends."""
        return float(np.median([episode.error for episode in self.episodes]))

    @property
    def clamped_share(self) -> float:
        return float(np.mean([episode.clamped_share for episode in self.episodes]))

    @property
    def clamps(self) -> dict[str, int]:
        return dict(sum((Counter(episode.clamps) for episode in self.episodes), Counter()))

    def why(self) -> str:
        """The failures, such as "3 never lifted, 1 not let go"."""
        return ", ".join(f"{count} {failure}" for failure, count in self.failures.items())

    def to_json(self) -> dict[str, Any]:
        setting = self.setting
        return {
            "task": setting.kind,
            "engine": setting.engine,
            "robots": setting.robots,
            "look": setting.look,
            "score": self.score,
            "interval": self.interval,
            "runs": len(self.episodes),
            "falls": 0,  # An arm is bolted down.
            "faults": len(self.faults),
            "failures": self.failures,
            "error": self.error,
            "clamped_share": self.clamped_share,
            "clamps": self.clamps,
            "scores": self.scores,
        }


def score_episodes(
    setting: Setting,
    runs: int,
    workers: Workers | None = None,
    advance: Callable[[int], None] = lambda episodes: None,
) -> Tally:
    """In this process, or on `workers`. `advance` is told how many more episodes have ended."""
    workers = workers or Workers(1)
    size = min(BATCH, math.ceil(runs / (2 * workers.jobs)))
    batches = [range(runs)[first : first + size] for first in range(0, runs, size)]
    episodes = []
    for batch in workers.map(functools.partial(_play_all, setting), batches):
        episodes += batch
        advance(len(batch))
    return Tally(setting, episodes)


def _play_all(setting: Setting, numbers: range) -> list[Episode]:
    return [play(setting, number) for number in numbers]
