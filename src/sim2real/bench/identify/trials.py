"""Simulated robots whose parameters the fit does not see, to measure its errors and intervals."""

import contextlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim2real.adapt.identification.identify import Identification, identify
from sim2real.bags.log import Log, read_log
from sim2real.errors import Refusal
from sim2real.evaluate.provenance import open_bag
from sim2real.evaluate.recording import Recording, record
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.runtime.excitation import Excitation, excitation_for
from sim2real.runtime.loop import START_TIMEOUT, ControlLoop
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import LONGEST_TIMESTEP, SimulatedRobot
from sim2real.sim.twin import labels_of
from sim2real.tasks.velocity.course import STANDARD


def excite(robot: SimulatedRobot, folder: Path) -> Excitation:
    """Play the excitation through the safety monitor as the nodes do, into a new bag."""
    profile, excitation = robot.profile, excitation_for(robot.profile)
    monitor = Monitor(profile, guard_for(profile, Limits.of(profile)), excitation.period)
    states_per_step, states = round(excitation.period / robot.period), 0
    with contextlib.closing(open_bag(folder, profile, monitor.limits)) as bag:
        recording = Recording(bag, profile)
        while not excitation.finished:
            reading, now = robot.step(), robot.stamp / NANOSECONDS
            monitor.observe(reading, now)
            if excitation.armed and monitor.mode is not Mode.ARMED:
                raise Refusal(f"The safety monitor stopped the excitation: {monitor.fault}.")
            if not excitation.armed and (not monitor.hazards or now > START_TIMEOUT):
                monitor.arm(now)
                excitation.set_armed(True)
                excitation.stand()
                excitation.start()
            if states % states_per_step == 0:
                command = excitation.step(reading.joint_positions, reading.joint_velocities)
                monitor.receive(command, reading.stamp, now, excitation.phase is Phase.PASSIVE)
            states += 1
            robot.write(answer := monitor.answer())
            recording.state(reading)
            recording.answer(answer, monitor)
    return excitation


def walk(robot: SimulatedRobot, policy: Policy, folder: Path, seconds: float) -> None:
    """Go round the standard course's goals, into a new bag. A fault ends it early."""
    loop = ControlLoop(robot, policy)
    with record(loop, folder):
        loop.start()
        begin = loop.now
        while loop.now - begin < seconds and loop.sequence.armed:
            loop.step(STANDARD.goal((loop.now - begin) % STANDARD.seconds))


@dataclass(frozen=True)
class Trial:
    profile: Profile
    truth: Parameters
    engine: str = "mujoco"
    seed: int = 0
    policy: Policy | None = None  # to walk with; without one the robot hangs
    seconds: float = 60.0  # of a walk

    def log(self) -> Log:
        engine, hanging = find_engine(self.engine), self.policy is None
        robot = SimulatedRobot(engine, self.profile, self.truth, seed=self.seed, fixed_base=hanging)
        with contextlib.closing(robot), tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "bag"
            if self.policy is None:
                excite(robot, folder)
            else:
                walk(robot, self.policy, folder, self.seconds)
            return read_log(folder)


@dataclass(frozen=True)
class Errors:
    """Of one quantity, with an entry for each joint or axis of each robot."""

    error: Array
    truth: Array
    covered: np.ndarray  # whether the fitted interval holds the truth
    determined: np.ndarray

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


def compare(found: Identification, truth: Parameters) -> dict[str, Errors]:
    # A simulator's delay is a whole number of physics steps, and that is what a log can show.
    truth = replace(truth, delay=np.round(truth.delay / LONGEST_TIMESTEP) * LONGEST_TIMESTEP)
    unsure, errors = set(found.log.undetermined), {}
    for name, interval in found.intervals.items():
        true, (low, high) = np.ravel(getattr(truth, name)), interval.reshape(-1, 2).T
        labels = labels_of(name, found.twin.profile)[: len(true)]
        errors[name] = Errors(
            np.ravel(getattr(found.twin.parameters, name)) - true,
            true,
            (low <= true) & (true <= high),
            np.array([not {name, f"{name}/{label}"} & unsure for label in labels]),
        )
    return errors


def attempt(trial: Trial) -> dict[str, Errors] | str:
    """Record, identify and compare; or say why the log was refused."""
    try:
        return compare(identify(trial.log()), trial.truth)
    except Refusal as refusal:
        return str(refusal)
