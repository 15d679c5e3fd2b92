"""Which gait each of a policy's tasks really is, read from the true contacts of four feet."""

import contextlib
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.velocity.course import has_fallen

SPEED = 0.5  # m/s
SETTLING, MEASURING = 1.5, 3.0  # s after each switch
LOADED = 0.05  # a foot is down above this share of its part of the weight
FEET = ("front left", "front right", "hind left", "hind right")


@dataclass(frozen=True)
class Gait:
    contacts: npt.NDArray[np.bool_]  # (states, 4), in the order of FEET
    period: float  # s between states
    speed: float  # m/s forward, the mean
    stopped: bool = False  # by a fall or a fault, up to the end of this task

    @property
    def diagonal(self) -> float:
        """The share of the time in which diagonal feet are both up or both down."""
        return float(np.mean(self.contacts[:, :2] == self.contacts[:, [3, 2]]))

    @property
    def same_side(self) -> float:
        return float(np.mean(self.contacts[:, :2] == self.contacts[:, 2:]))

    @property
    def duty(self) -> float:
        """The share of the time that a foot is down."""
        return float(self.contacts.mean())

    def diagram(self, seconds: float = 1.5, columns: int = 60) -> list[str]:
        """The last footfalls, a line for each foot, with # where it is mostly down."""
        recent = self.contacts[-max(round(seconds / self.period), columns) :]
        down = np.array([part.mean(axis=0) >= 0.5 for part in np.array_split(recent, columns)])
        rows = ("".join(np.where(foot, "#", ".")) for foot in down.T)
        return [f"{name:12}{row}" for name, row in zip(FEET, rows, strict=True)]


def corners(profile: Profile) -> list[int]:
    """The indices of the profile's feet, in the order of FEET."""
    feet = profile.legs.motion(profile.keys.poses.stand).positions[:, :2]
    places = ((feet < feet.mean(axis=0)) @ np.array([2, 1])).tolist()
    if sorted(places) != [0, 1, 2, 3]:
        raise Refusal(
            f"Gaits are told apart by a foot at each of four corners, which {profile.name} does "
            "not have. Choose a quadruped."
        )
    return [places.index(corner) for corner in range(4)]


def record_gaits(policy: Policy, profile: Profile, engine: str, own: Parameters) -> dict[str, Gait]:
    """One run at SPEED that starts in the last task, and then switches to each in turn."""
    order, tasks = corners(profile), policy.tasks or ("default",)
    robot = SimulatedRobot(find_engine(engine), profile, own)
    least = LOADED * profile.description.mass * float(own.gravity) / len(order)
    settling, measuring = (round(seconds / robot.period) for seconds in (SETTLING, MEASURING))
    gaits, fell = {}, False
    with contextlib.closing(robot):
        loop = ControlLoop(robot, policy)
        loop.start()
        for task, measured in ((tasks[-1], 0), *((task, measuring) for task in tasks)):
            if policy.tasks:
                policy.select(task)
            contacts, speeds = [], []
            for _ in range(settling + measured):
                loop.step((SPEED, 0.0, 0.0))
                truth = robot.truth
                fell |= has_fallen(robot.clearance, truth.orientation, profile.keys.fall_height)
                contacts.append(robot.engine.foot_forces()[order] > least)
                speeds.append(truth.linear_velocity @ rotations.matrix(truth.orientation)[:, 0])
            if measured:
                speed, stopped = float(np.mean(speeds[settling:])), fell or bool(loop.monitor.fault)
                gaits[task] = Gait(np.array(contacts[settling:]), robot.period, speed, stopped)
    return gaits
