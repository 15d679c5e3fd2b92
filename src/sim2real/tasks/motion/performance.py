"""A motion played once in the control loop, to its end and back to a stand."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.evaluate.evaluation import Evaluation
from sim2real.evaluate.intervals import estimate
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.policy.motion import FADE_OUT
from sim2real.policy.runner import Policy
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.motion.tracking import Tracking
from sim2real.tasks.velocity.course import FIELD_RUNS, has_fallen

AFTER = FADE_OUT + 1.5  # s after the motion's end, in which the robot must come to a stand


@dataclass(frozen=True, kw_only=True)
class Performance(Episode):
    error: float  # rad


@dataclass(frozen=True)
class Performances(Tally[Performance]):
    graded = True

    @property
    def error(self) -> float | None:
        known = [each.error for each in self.episodes if np.isfinite(each.error)]
        return float(np.mean(known)) if known else None

    def columns(self) -> dict[str, str]:
        return {
            "Score": estimate(self.score, self.interval),
            "Joint error": "-" if self.error is None else f"{self.error:.3f} rad",
            "Falls": f"{self.falls}/{len(self.episodes)}",
            "Faults": str(len(self.faults)),
            "Clamped": f"{self.clamped_share:.1%}",
        }

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"joint_error": self.error}


@dataclass(frozen=True)
class Performing(Scenario):
    """Nobody pushes a robot that dances."""

    tally = Performances

    @property
    def is_sample(self) -> bool:
        return self.robots != "nominal"

    def play(self, number: int) -> Performance:
        profile, motion = self.profile, self.policy.contract.motion
        assert motion
        robot = SimulatedRobot(
            find_engine(self.engine), profile, self.robot(number), seed=number, world=self.world
        )
        with contextlib.closing(robot):
            loop = self.watched(ControlLoop(robot, self.policy))
            tracking, fell = Tracking(motion, profile.joints), False
            lowest = min(profile.keys.fall_height, motion.frames[:, 2].min() / 2)
            loop.start()
            begin = loop.now
            while loop.now - begin < motion.seconds + AFTER and not fell:
                loop.step()
                tracking.add(loop.sequence.goals.goal, robot.joint_positions)
                fell = has_fallen(robot.clearance, robot.truth.orientation, lowest)
            ending = {"seconds": loop.now - begin, "fell": fell, **monitored(loop)}
            return Performance(score=tracking.score, error=tracking.error, **ending)


class MotionEvaluation(Evaluation):
    usual_runs = FIELD_RUNS

    def episodes(self, policy: Policy) -> Iterator[tuple[Scenario, Sequence[int]]]:
        for scenario, numbers in super().episodes(policy):
            yield scenario, numbers if scenario.is_sample else range(1)
