"""The benchmark: one whole turn of a cube, through the sequence and the safety monitor."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.evaluation import Evaluation
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tabletop import ENGINES
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.cubes import palm_of
from sim2real.sim.engine import find_engine
from sim2real.sim.layouts import layout_for
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import IN_HAND
from sim2real.tasks.in_hand.judge import TurnJudge


@dataclass(frozen=True, kw_only=True)
class Turn(Episode):
    """A drop fails the episode, as an arm's does. It is no fall, since the robot is unharmed."""

    turn_seconds: float | None  # of a success


class TurnTally(Tally[Turn]):
    @property
    def turn_seconds(self) -> float | None:
        """The mean of the successes."""
        times = [one.turn_seconds for one in self.episodes if one.turn_seconds]
        return float(np.mean(times)) if times else None

    def own_columns(self) -> dict[str, str]:
        return {"Turn": f"{self.turn_seconds:.1f} s" if self.turn_seconds else "-"}

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"turn_seconds": self.turn_seconds}


@dataclass(frozen=True)
class Turns(Scenario):
    """An episode's number also draws its cube, on a nominal hand too."""

    tally, batch = TurnTally, 5

    def __post_init__(self) -> None:
        palm_of(self.profile)
        if self.engine not in ENGINES:
            raise Refusal(f"No engine '{self.engine}' has a cube. {suggest(self.engine, ENGINES)}")
        super().__post_init__()

    def play(self, number: int) -> Turn:
        profile, judge = self.profile, TurnJudge(palm_of(self.profile))
        robot = SimulatedRobot(
            find_engine(self.engine),
            profile,
            self.robot(number),
            seed=number,
            layout=layout_for(profile, IN_HAND, number, self.stream),
            world=self.world,
        )
        with contextlib.closing(robot):
            loop = self.watched(ControlLoop(robot, self.policy))
            loop.start()
            begin = loop.now
            while loop.sequence.armed and not (loop.monitor.fault or judge.done):
                judge.add(loop.now - begin, robot.tabletop)
                loop.step()
        failure = judge.failure if judge.done else "fault"
        return Turn(
            score=int(not failure),
            failure=failure,
            seconds=judge.seconds,
            turn_seconds=None if failure else judge.whole_at,
            **monitored(loop),
        )


class TurnEvaluation(Evaluation):
    usual_runs, able_engines = 20, ENGINES
