"""Getting up from random falls, through the estimator, the sequence and the safety monitor."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Episode, monitored
from sim2real.policy.contract import Goal
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.clearance import gaps
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

DROP = 0.1  # m, from the robot's lowest point to the ground
SETTLING = 10.0  # s within which a dropped robot must come to rest
MOST_DRAWS = 200
STANDING_TILT = math.radians(15)
OVERLAP = 0.01  # m, beyond which two links count as having passed through each other

Watch = Callable[[SimulatedRobot], None]
"""Sees each state."""


@dataclass(frozen=True, kw_only=True)
class Attempt(Episode):
    """A success got up, was disarmed, and then stood when armed. A failure counts as a fall.

    Its `seconds` last until the monitor took it to be upright.
    """

    tilt: float  # degrees, as the robot lay
    cause: str = ""  # of the failure, in full
    crossed: bool = False  # whether links that were clear passed through each other


@dataclass(frozen=True)
class Falls(Scenario):
    power: float = 1.0

    def __post_init__(self) -> None:
        self.policy.contract.require_kind("recovery", self.policy.source)
        super().__post_init__()

    def play(self, number: int, watch: Watch = lambda _: None) -> Attempt:
        """Drop the robot until it really lies fallen, and have it get up."""
        profile, random = self.profile, np.random.default_rng([self.stream, number, 2])
        engine, own = find_engine(self.engine), self.robot(number)
        for _ in range(MOST_DRAWS):
            pose = profile.draw_poses(random)
            turn = random.normal(size=4)
            turn /= np.linalg.norm(turn)
            if _overlaps(profile, pose[None]).any():
                continue
            height = profile.description.lowest(dict(zip(profile.joints, pose, strict=True)), turn)
            start: dict[str, Any] = {"pose": pose, "orientation": turn, "height": height + DROP}
            robot = SimulatedRobot(engine, profile, own, seed=number, world=self.world, **start)
            with contextlib.closing(robot):
                loop = ControlLoop(robot, _stander(self.policy, profile), self.power, self.policy)
                refusal = _settle(loop)
                tilt = math.degrees(rotations.tilt(robot.truth.orientation))
                if tilt <= profile.keys.hazards.tilt_degrees:
                    continue
                if refusal:
                    self.watched(loop).step()  # so that a clip shows how it lies
                    return Attempt(score=0, fell=True, failure="refused", cause=refusal, tilt=tilt)
                return _get_up(self.watched(loop), tilt, watch)
        raise Refusal(
            f"In {MOST_DRAWS} drops, '{profile.name}' never lay fallen with its links clear of "
            "each other. Check its collision shapes and hazards.tilt_degrees."
        )


def _stander(recovery: Policy, profile: Profile) -> Policy:
    """In the place of a walking policy, which is never started: it only names the standing pose."""
    pose = profile.keys.poses.stand[recovery.contract.positions_in(profile.joints)]
    contract = recovery.contract.model_copy(update={"goal": Goal(), "default_pose": pose})
    return Policy(recovery.model, recovery.source, contract)


def _settle(loop: ControlLoop) -> str | None:
    """Why the monitor still refuses a recovery, if it does."""
    while True:
        loop.step()
        try:
            loop.monitor.require_recoverable(loop.now)
        except Refusal as refusal:
            if loop.now > SETTLING:
                return f"refused: {refusal}"
        else:
            return None


def _get_up(loop: ControlLoop, tilt: float, watch: Watch) -> Attempt:
    monitor, robot, sequence = loop.monitor, loop.robot, loop.sequence
    loop.recover()
    begun, seconds, poses = loop.now, 0.0, []
    while monitor.mode.moving:
        poses.append(robot.joint_positions.copy())
        loop.step()
        watch(robot)
        seconds = loop.now - begun if monitor.getting_up else seconds
    counted = monitored(loop)
    overlaps = _overlaps(robot.profile, np.array(poses[:: round(0.05 / robot.period) or 1]))
    crossed = bool((overlaps & ~overlaps[0]).any())

    loop.step()
    with contextlib.suppress(Refusal):  # Its cause is among the monitor's hazards.
        monitor.arm(loop.now)
        sequence.set_armed(True)
        sequence.stand()
    while sequence.armed and sequence.phase is not Phase.STANDING:
        loop.step()
        watch(robot)
    level = rotations.tilt(robot.truth.orientation) < STANDING_TILT
    own: dict[str, Any] = counted | {"tilt": tilt, "seconds": seconds, "crossed": crossed}
    if sequence.armed and level and robot.clearance > robot.profile.keys.fall_height:
        return Attempt(score=1, **own)
    hazard = monitor.fault or next(iter(monitor.hazards), None)
    failure, cause = (hazard.name, str(hazard)) if hazard else ("not_standing", "it stays down")
    return Attempt(score=0, fell=True, failure=failure, cause=cause, **own)


def _overlaps(profile: Profile, poses: Array) -> np.ndarray:
    """(poses, bodies, bodies), leaving out links that overlap in the rest pose too."""
    angles = [dict(zip(profile.joints, q, strict=True)) for q in (profile.keys.poses.rest, *poses)]
    found = gaps(profile.description, angles) < -OVERLAP
    return found[1:] & ~found[0]
