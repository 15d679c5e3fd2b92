"""Getting up from random falls, through the estimator, the sequence and the safety monitor."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.contract import Goal
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.clearance import gaps
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

DROP = 0.1  # m, from the robot's lowest point to the ground
SETTLING = 10.0  # s within which a dropped robot must come to rest
MOST_DRAWS = 200
STANDING_TILT = math.radians(15)
OVERLAP = 0.01  # m, beyond which two links count as having passed through each other


@dataclass(frozen=True)
class Fall:
    """One try. `number` and `stream` draw the fall, and the robot too if it is a field one."""

    recovery: Policy
    profile: Profile
    engine: str
    number: int
    field: bool = False
    power: float = 1.0
    stream: int = parameters.EVALUATION


@dataclass(frozen=True)
class Attempt:
    tilt: float  # degrees, as the robot lay
    failure: str | None  # None if it got up, was disarmed, and then stood when armed
    seconds: float  # until the monitor took it to be upright
    clamped_share: float
    crossed: bool  # whether links that were clear passed through each other, as engines allow


def attempt(fall: Fall, watch: Callable[[SimulatedRobot], None] = lambda _: None) -> Attempt:
    """Drop the robot until it really lies fallen, and have it get up. `watch` sees each state."""
    profile, random = fall.profile, np.random.default_rng([fall.stream, fall.number, 2])
    own = parameters.nominal(profile)
    if fall.field:
        own = parameters.field(profile, fall.number, fall.stream)
    for _ in range(MOST_DRAWS):
        pose = random.uniform(profile.allowed.lower, profile.allowed.upper)
        turn = random.normal(size=4)
        turn /= np.linalg.norm(turn)
        if _overlaps(profile, pose[None]).any():
            continue
        height = profile.description.lowest(dict(zip(profile.joints, pose, strict=True)), turn)
        start: dict[str, Any] = {"pose": pose, "orientation": turn, "height": height + DROP}
        robot = SimulatedRobot(find_engine(fall.engine), profile, own, seed=fall.number, **start)
        with contextlib.closing(robot):
            loop = ControlLoop(robot, _stander(fall.recovery, profile), fall.power, fall.recovery)
            refusal = _settle(loop)
            tilt = math.degrees(rotations.tilt(robot.truth.orientation))
            if tilt > profile.keys.hazards.tilt_degrees:
                return (
                    Attempt(tilt, refusal, 0, 0, False) if refusal else _get_up(loop, tilt, watch)
                )
    raise Refusal(
        f"In {MOST_DRAWS} drops, '{profile.name}' never lay fallen with its links clear of each "
        "other. Check its collision shapes and hazards.tilt_degrees."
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


def _get_up(loop: ControlLoop, tilt: float, watch: Callable[[SimulatedRobot], None]) -> Attempt:
    monitor, robot, sequence = loop.monitor, loop.robot, loop.sequence
    loop.recover()
    begun, seconds, poses = loop.now, 0.0, []
    while monitor.mode.moving:
        poses.append(robot.joint_positions.copy())
        loop.step()
        watch(robot)
        seconds = loop.now - begun if monitor.getting_up else seconds
    clamped = monitor.limiter.clamped_states / max(monitor.limiter.states, 1)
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
    failure = None
    if not (sequence.armed and level and robot.clearance > robot.profile.keys.fall_height):
        failure = str(monitor.fault or next(iter(monitor.hazards), "not_standing: it stays down"))
    return Attempt(tilt, failure, seconds, clamped, crossed)


def _overlaps(profile: Profile, poses: Array) -> np.ndarray:
    """(poses, bodies, bodies), leaving out links that overlap in the rest pose too."""
    found = gaps(profile, np.vstack([profile.keys.poses.rest, poses])) < -OVERLAP
    return found[1:] & ~found[0]
