"""When to switch and to which policy, and what came of it. Ground truth is for the result."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sim2real.evaluate.scenario import Progress
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.switching import begin_with_task, names_of
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.velocity.course import has_fallen

LEAD_IN = 2.0  # s of walking before the first switch, and after the last
BETWEEN = (0.7, 1.7)  # s from a switch to the next request, which so meets every part of a stride
PATIENCE = 5.0  # s, after which a request counts as not obeyed


class Trial:
    """Tell it of each state while the robot walks, until it is `over`."""

    def __init__(
        self,
        profile: Profile,
        policies: Sequence[Policy],
        switches: int,
        speed: float,
        progress: Progress = lambda done, total: None,
    ):
        self.profile, self.policies, self.speed = profile, policies, speed
        self.names = names_of(policies)
        self.fell, self.fault, self._ended = False, "", False
        self._switches, self._progress, self._random = switches, progress, np.random.default_rng(0)
        self._begun = self._now = self._due = math.nan
        self._asked: int | None = None
        self._waits: list[float] = []
        self._speeds: list[float] = []
        self._tilt = 0.0

    @property
    def over(self) -> bool:
        return self._ended or self.fell or bool(self.fault)

    def see(self, now: float, height: float, orientation: Array, speed: float) -> None:
        """Take the truth of a state. `now` is in s of simulated time."""
        if math.isnan(self._begun):
            self._begun, self._due = now, now + LEAD_IN
        self._now = now
        self.fell |= has_fallen(height, orientation, self.profile.keys.fall_height)
        if self._waits:
            self._speeds.append(speed)
            self._tilt = max(self._tilt, math.degrees(rotations.tilt(orientation)))

    def request(self, active: int) -> str | None:
        """The policy to ask for now, if any, given the index of the one that runs."""
        late = self._now - self._due
        if self._asked == active:
            self._waits.append(late)
            self._progress(len(self._waits), self._switches)
            last = len(self._waits) == self._switches
            pause = LEAD_IN if last else self._random.uniform(*BETWEEN)
            self._asked, self._due = None, self._now + pause
        elif self._asked is not None:
            self._ended = late > PATIENCE
        elif late >= 0 and len(self._waits) == self._switches:
            self._ended = True
        elif late >= 0:
            count = len(self.names)
            self._asked = (active + int(self._random.integers(1, count))) % count
            return self.names[self._asked]
        return None

    def result(self) -> dict[str, Any]:
        made = len(self._waits)
        return {
            "ok": made == self._switches and not self.fell and not self.fault,
            "policies": list(self.names),
            "switches": made,
            "fell": self.fell,
            "faults": [self.fault] if self.fault else [],
            "seconds": round(float(np.nan_to_num(self._now - self._begun)), 2),
            "speed": round(float(np.mean(self._speeds)), 3) if self._speeds else 0.0,
            "tilt_degrees": round(self._tilt, 1),
            "longest_wait": round(max(self._waits, default=0.0), 3),
        }


def play(trial: Trial, engine: str, task: str = "", field_robot: int | None = None) -> None:
    """In the control loop without ROS."""
    profile, (first, *others) = trial.profile, trial.policies
    if task:
        begin_with_task(trial.policies, task)
    nominal = field_robot is None
    own = parameters.nominal(profile) if nominal else parameters.field(profile, field_robot or 0)
    with contextlib.closing(SimulatedRobot(find_engine(engine), profile, own)) as robot:
        loop = ControlLoop(robot, first, others=others)
        loop.start()
        while not trial.over:
            loop.step((trial.speed, 0, 0))
            truth = robot.truth
            forwards = truth.linear_velocity.dot(rotations.matrix(truth.orientation)).item(0)
            trial.see(loop.now, robot.clearance, truth.orientation, forwards)
            trial.fault = str(loop.monitor.fault or "")
            if name := trial.request(loop.sequence.active):
                loop.sequence.select(name)
