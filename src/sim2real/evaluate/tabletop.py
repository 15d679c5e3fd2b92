"""Episodes of an arm at its table, through the estimator, the sequence and the safety monitor."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.judge import Judge
from sim2real.evaluate.scenario import Scenario, play_all
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import USUAL_TASKS
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import tabletop
from sim2real.sim.engine import find_engine
from sim2real.sim.looks import find_look
from sim2real.sim.simulated_robot import SimulatedRobot

ENGINES = ("mujoco", "pybullet")
QUICK_STAND = 0.8  # s. The monitor's slow start is then over, as it is after any standing up.


@dataclass(frozen=True, kw_only=True)
class TableEpisode(Episode):
    """Its `failure` is as the judge names it."""

    number: int
    layout: tabletop.Layout
    error: float  # m, at the end
    nearest: float  # m, from the hand to the object


class TableTally(Tally[TableEpisode]):
    @property
    def error(self) -> float:
        """m, the median at the episodes' ends."""
        return float(np.median([episode.error for episode in self.episodes]))

    def own_columns(self) -> dict[str, str]:
        return {"Error": f"{self.error * 100:.1f} cm"}

    def to_json(self) -> dict[str, Any]:
        return {"task": self.scenario.task, **super().to_json(), "error": self.error}


@dataclass(frozen=True)
class Setting(Scenario):
    """Where an arm's policy is tried. An episode's number also draws its layout and look."""

    look: str = "unseen"
    tally, batch = TableTally, 10
    judge: ClassVar[type[Judge]] = Judge

    def __post_init__(self) -> None:
        tabletop.require_table(self.profile)
        if self.engine not in ENGINES:
            raise Refusal(
                f"No engine '{self.engine}' has a table and a camera. "
                f"{suggest(self.engine, ENGINES)}"
            )
        super().__post_init__()
        find_look(self.look, 0, self.stream)

    @property
    def kind(self) -> str:
        return self.policy.contract.goal.kind

    @property
    def task(self) -> str:
        """The kind, or the name of a task that builds on it."""
        name = self.policy.contract.task_name
        return self.kind if name == USUAL_TASKS[self.kind] else name

    @property
    def conditions(self) -> dict[str, str]:
        return super().conditions | {"look": self.look}

    def play(self, number: int, seconds: float = math.inf) -> TableEpisode:
        with self.episode(number, quick=True) as loop:
            judge = run_episode(loop, seconds=seconds, judge=self.judge)
        return TableEpisode(
            score=int(judge.success),
            failure=judge.failure,
            seconds=judge.seconds,
            number=number,
            layout=judge.layout,
            error=judge.error,
            nearest=judge.nearest,
            **monitored(loop),
        )

    @contextlib.contextmanager
    def episode(self, number: int, quick: bool = False) -> Iterator[ControlLoop]:
        """The loop of that episode, with the arm in its standing pose and not yet armed.

        Scoring is `quick`: it cuts short the move to the pose that the arm is in already. A bag of
        such an episode would not replay.
        """
        workplace = self.policy.contract.workplace
        robot = SimulatedRobot(
            find_engine(self.engine),
            self._quick_profile if quick else self.profile,
            self.robot(number),
            seed=number,
            pose=self.profile.keys.poses.stand,
            layout=tabletop.layout(self.kind, number, self.stream, workplace),
            look=find_look(self.look, number, self.stream, workplace),
            world=self.world,
        )
        with contextlib.closing(robot):
            yield self.watched(ControlLoop(robot, self.policy, frame_offset=number))

    @functools.cached_property
    def _quick_profile(self) -> Profile:
        keys = self.profile.keys
        standing = keys.standing.model_copy(update={"seconds": QUICK_STAND})
        return replace(self.profile, keys=keys.model_copy(update={"standing": standing}))


def run_episode(
    loop: ControlLoop,
    watch: Callable[[Judge], None] | None = None,
    seconds: float = math.inf,
    judge: type[Judge] = Judge,
) -> Judge:
    """Start the policy and judge it, to the end or for `seconds`. `watch` sees each state."""
    robot, hand = loop.robot, loop.robot.profile.hand
    assert robot.layout and hand
    verdict = judge(robot.layout)
    if robot.layout.goal is not None:
        loop.sequence.goals.request(robot.layout.goal, loop.now)
    loop.start()
    begin = loop.now
    while True:
        verdict.add(loop.now - begin, robot.tabletop, hand.position(robot.joint_positions))
        if not loop.sequence.armed or loop.monitor.fault:
            verdict.fault()
        if watch:
            watch(verdict)
        if verdict.done or verdict.seconds >= seconds:
            return verdict
        loop.step()


def score_episodes(setting: Setting, runs: int, workers: Workers | None = None) -> TableTally:
    """Episodes 0 to `runs` − 1, in this process or on `workers`."""
    (tally,) = play_all([(setting, range(runs))], workers or Workers(1))
    return cast(TableTally, tally)
