"""A walk along a course in the control loop, with its pushes and its score."""

import contextlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real.evaluate.intervals import Interval, estimate
from sim2real.evaluate.report.gait import roll_and_pitch
from sim2real.evaluate.scenario import ROBOTS, Scenario
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.robot import rotations
from sim2real.robot.state import Array, Reading
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.terrain import FLAT, Terrain
from sim2real.tasks.velocity.course import PUSH_AFTER, STANDARD, Course, Scorer
from sim2real.tasks.velocity.troubles.trouble import Events, Setup, Trouble

FRAME_PERIOD = 0.025  # s between the samples that a walk keeps


@dataclass(frozen=True, kw_only=True)
class Walk(Episode):
    """Its `seconds` last to the course's end, or to the fall."""

    times: Array  # (frames,) s
    velocities: Array  # (frames, 3) vx, vy and yaw rate, averaged as for the score
    attitudes: Array  # (frames, 2) roll and pitch, rad
    contacts: npt.NDArray[np.bool_]  # (frames, feet)


@dataclass(frozen=True)
class Walks(Tally[Walk]):
    reference: float = 0.0  # the policy's nominal score in the reference engine, where known
    graded = True

    @property
    def transfer(self) -> float | None:
        return self.score / self.reference if self.reference else None

    @property
    def transfer_interval(self) -> Interval | None:
        found = self.interval if self.reference else None
        return found and (found[0] / self.reference, found[1] / self.reference)

    def columns(self) -> dict[str, str]:
        return {
            "Score": estimate(self.score, self.interval),
            "Transfer": estimate(self.transfer, self.transfer_interval),
            "Falls": f"{self.falls}/{len(self.episodes)}",
            "Faults": str(len(self.faults)),
            "Clamped": f"{self.clamped_share:.1%}",
            "Power": f"{self.power:.0f} W",
        }

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "transfer": self.transfer,
            "transfer_interval": self.transfer_interval,
            "energy": float(np.mean([walk.energy for walk in self.episodes])),
            "power": self.power,
        }


@dataclass(frozen=True)
class Walking(Scenario):
    """An episode's number seeds the sensors' noise, the pushes and the terrain."""

    course: Course = STANDARD
    terrain: Terrain = FLAT
    trouble: Trouble | None = None
    level: float | None = None  # of the trouble, if not its everyday one
    tally = Walks
    kinds = (*ROBOTS, "troubles")

    @property
    def is_sample(self) -> bool:
        """The nominal robot is given one seed, and so repeats itself exactly."""
        return self.robots != "nominal"

    def ground(self, number: int) -> Terrain:
        return replace(self.terrain, seed=number)

    @property
    def conditions(self) -> dict[str, str]:
        return super().conditions | ({"trouble": self.trouble.name} if self.trouble else {})

    def robot(self, number: int) -> Parameters:
        """A trouble befalls the nominal robot, with the noise of the field's sensors."""
        if self.robots != "troubles":
            return super().robot(number)
        noise = (self.twin.ranges if self.twin else self.profile.keys.field).noise
        return replace(replace(self, robots="nominal").robot(number), noise=noise)

    def setup(self, number: int) -> Setup:
        """A trouble draws alike at each of its levels."""
        name = self.trouble.name if self.trouble else ""
        random = np.random.default_rng([self.stream, number, zlib.crc32(name.encode())])
        seed = int(random.integers(2**31)) if self.robots == "troubles" else number
        own, ground = self.robot(number), self.ground(number)
        setup = Setup(self.profile, own, ground, self.course, number, seed, random)
        if not self.trouble:
            return setup
        return self.trouble.befall(
            setup, self.trouble.everyday if self.level is None else self.level
        )

    def play(self, number: int) -> Walk:
        setup = self.setup(number)
        robot = setup.robot(find_engine(self.engine), self.profile, self.world)
        with contextlib.closing(robot):
            loop = self.watched(ControlLoop(robot, self.policy))
            return run_course(loop, self.course, setup.seed, events=setup.events)


def run_course(
    loop: ControlLoop,
    course: Course = STANDARD,
    seed: int = 0,
    watch: Callable[[float, Reading], None] | None = None,
    events: Events | None = None,
) -> Walk:
    """Stand up and walk a course, until its end or a fall. `seed` draws the pushes."""
    robot = loop.robot
    scorer = Scorer(course, robot.profile.keys.fall_height)
    size = robot.parameters.push
    pushes = np.random.default_rng([seed, 1]).uniform(-size, size, (len(course.goals), 2))
    times: list[float] = []
    turns, contacts = [], []
    loop.start()
    begin, pushed, energy = loop.now, -1, 0.0
    while (time := loop.now - begin) < course.seconds and not scorer.fell:
        index, into = course.place(time)
        if pushed < index < len(pushes) and into >= PUSH_AFTER:
            pushed = index
            robot.engine.push(np.append(pushes[index], 0.0))
        if events:
            events(loop, time)
        reading = loop.step(course.goal(time))
        truth, time = robot.truth, loop.now - begin
        turn = rotations.matrix(truth.orientation)
        linear, yaw = truth.linear_velocity.dot(turn), truth.angular_velocity.dot(turn).item(2)
        scorer.add(time, robot.clearance, truth.orientation, linear, yaw)
        powers = (robot.torque * robot.joint_velocities).tolist()
        energy += sum(power for power in powers if power > 0) * robot.period
        if time + 1e-6 >= len(times) * FRAME_PERIOD:
            times.append(time)
            turns.append(truth.orientation.copy())
            contacts.append(robot.engine.foot_forces() > 0)
        if watch:
            watch(time, reading)
    sampled, _, velocities = scorer.trace()
    return Walk(
        score=scorer.score(),
        seconds=times[-1],
        fell=scorer.fell,
        energy=energy,
        times=np.array(times),
        velocities=np.stack([np.interp(times, sampled, axis) for axis in velocities.T], axis=1),
        attitudes=roll_and_pitch(rotations.projected_gravity(np.array(turns))),
        contacts=np.array(contacts),
        **monitored(loop),
    )
