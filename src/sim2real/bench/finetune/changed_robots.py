"""Robots with a flaw that only their bags show, to measure how much fine-tuning wins back."""

import contextlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.bags.log import Log, read_log
from sim2real.errors import Refusal
from sim2real.evaluate.recording import record
from sim2real.evaluate.scenario import play_on
from sim2real.evaluate.tally import Tally
from sim2real.evaluate.task import task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.exploration import Exploration
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin

COST = 0.15
BACKPACK, BEHIND = 4.0, 0.15  # kg, and m from the trunk's centre of mass
LARGEST = 5.0
EXPLORATION = 0.05  # rad
GOAL_SECONDS = 2.5
GOAL_SHARE = 0.8  # of the limits
MOST_BAGS = 12
SHORTEST_BAG = 5.0  # s, half of which go to standing up
SCORING_SEED = 1000  # Recording and comparing count their seeds from 0.


def flawed(profile: Profile, flaw: str, size: float) -> dict[str, Any]:
    """A twin's parameters, for a size that is 1 at first and grows by a quarter at a time."""
    leg = [joint.name for joint in profile.description.chain(profile.feet[0])]
    weak = max(1 - 0.5 * size, 0.01)
    if flaw == "backpack":
        trunk = profile.description.bodies[profile.trunk].inertia.mass
        shift = round(-BEHIND * BACKPACK / (trunk + BACKPACK), 4)
        knee = next((name for name in leg if "knee" in name.lower()), leg[-1])
        strength = {knee: round(max(1 - 0.3 * size, 0.01), 3)}
        return {"payload": BACKPACK, "com_shift": [shift, 0, 0], "strength": strength}
    usual = {"payload": 8 * size, "delay": 0.045 * size}
    return {flaw: usual[flaw]} if flaw in usual else {"strength": dict.fromkeys(leg, weak)}


@dataclass(frozen=True)
class Judge:
    """Scores policies on hidden robots, each with the same noise."""

    profile: Profile
    runs: int
    workers: Workers

    def robot(self, values: dict[str, Any]) -> Parameters:
        """The nominal robot with these parameters, and a field robot's noisy sensors."""
        return Twin.of(self.profile, values | {"noise": "field"}).parameters

    def __call__(self, policy: Policy, robot: Parameters) -> Tally[Any]:
        scenario = task_of(policy).scenario(policy, self.profile, "mujoco")
        return play_on(scenario, [robot] * self.runs, self.workers, first=SCORING_SEED)

    def worsen(
        self, policy: Policy, flaw: str, healthy: float
    ) -> tuple[dict[str, Any], Tally[Any]]:
        """The first size of a flaw that costs the policy COST, and its scores there."""
        one = replace(self, runs=1)
        for size in np.arange(1, LARGEST + 0.1, 0.25).tolist():
            robot = self.robot(values := flawed(self.profile, flaw, size))
            # A size whose first run costs next to nothing is not worth the other runs.
            if one(policy, robot).score > healthy - COST / 2:
                continue
            if (scores := self(policy, robot)).score <= healthy - COST:
                return values, scores
        raise Refusal(f"No {flaw} up to {values} costs {policy.source} {COST} of its score.")


def drive(profile: Profile, robot: Parameters, policy: Policy, seconds: float) -> list[Log]:
    """Bags of a drive with random goals, none from the course. After a fall, a new one begins."""
    logs: list[Log] = []
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        while seconds > SHORTEST_BAG and (number := len(logs)) < MOST_BAGS:
            own = SimulatedRobot(find_engine("mujoco"), profile, robot, seed=number)
            loop, folder = ControlLoop(own, policy), Path(scratch) / f"walk-{number}"
            loop.sequence.explore = Exploration(
                EXPLORATION, len(profile.joints), policy.period, number
            )
            with contextlib.closing(own), record(loop, folder):
                loop.start()
                while loop.now < seconds and loop.sequence.armed:
                    goal = random.uniform(-1, 1, 3) * (random.random(3) < 0.6) * GOAL_SHARE
                    until = min(loop.now + GOAL_SECONDS, seconds)
                    while loop.now < until and loop.sequence.armed:
                        loop.step(goal * loop.monitor.limits.goal)
            seconds -= loop.now
            logs.append(read_log(folder))
    return logs
