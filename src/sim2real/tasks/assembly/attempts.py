"""One attempt at a part, through the nodes' own stack."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.evaluation import Evaluation
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot.contact.part import Part
from sim2real.runtime.assembling_sequence import AssemblingSequence
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.contact.fixture import Work, numbered
from sim2real.sim.engine import find_engine

TOO_HARD, MISTAKEN = HARMS = "pressed too hard", "wrongly reported a success"


def is_done(part: Part, work: Work) -> bool:
    if thread := part.thread:
        return abs(work.tightness - thread.torque) <= thread.tolerance
    return work.depth >= part.depth


@dataclass(frozen=True, kw_only=True)
class Assembled(Episode):
    peak: float  # N


class Peaks(Tally[Assembled]):
    @property
    def _seconds(self) -> float | None:
        times = [each.seconds for each in self.episodes if each.score]
        return float(np.mean(times)) if times else None

    def own_columns(self) -> dict[str, str]:
        peak, seconds = max(each.peak for each in self.episodes), self._seconds
        return {"Time": f"{seconds:.1f} s" if seconds else "-", "Peak force": f"{peak:.1f} N"}

    def to_json(self) -> dict[str, Any]:
        peaks = [round(each.peak, 2) for each in self.episodes]
        return super().to_json() | {"seconds": self._seconds, "peak_forces": peaks}


@dataclass(frozen=True)
class Attempts(Scenario):
    """A success is one by the truth that the robot has also reported, in time."""

    tally = Peaks

    @property
    def part(self) -> Part:
        assert self.policy.contract.part
        return self.policy.contract.part

    def steering(self, number: int) -> Policy:
        """What moves the tool."""
        return self.policy

    @contextlib.contextmanager
    def working(self, number: int) -> Iterator[Any]:
        """Yields the ControlLoop."""
        if self.world.shapes:
            raise Refusal("A wrench shows nothing but the part. Leave --world out.")
        fixture = numbered(self.part, self.policy.contract.goal.default, number, self.stream)
        given = find_engine(self.engine), self.profile, self.robot(number), fixture
        with contextlib.closing(robot := CompliantArm(*given, seed=number)):
            loop = ControlLoop(robot, self.steering(number))
            loop.watch = self.watch
            yield loop

    def play(self, number: int) -> Assembled:
        assert self.profile.compliance
        with self.working(number) as loop:
            sequence: AssemblingSequence = loop.sequence
            loop.start()
            begin = loop.now
            while sequence.phase is Phase.RUNNING and sequence.verdict.state == "under_way":
                loop.step()
            work, reported = loop.robot.work, sequence.verdict.state == "succeeded"
        failure = None
        if work.peak > self.profile.compliance.limit[0]:
            failure = TOO_HARD
        elif loop.monitor.fault:
            failure = "fault"
        elif reported and not is_done(self.part, work):
            failure = MISTAKEN
        elif not reported:
            failure = "found no hole" if work.depth < 2 * self.part.chamfer else "did not finish"
        own = {"seconds": loop.now - begin, "peak": work.peak, **monitored(loop)}
        return Assembled(score=int(not failure), failure=failure, **own)


class AssemblyEvaluation(Evaluation):
    usual_runs, able_engines = 36, ("pybullet", "mujoco")
