"""A walk along a course in the control loop, with its pushes and its score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sim2real.evaluate.course import PUSH_AFTER, STANDARD, Course, Scorer
from sim2real.robot import rotations
from sim2real.robot.state import Reading
from sim2real.runtime.loop import ControlLoop


@dataclass(frozen=True)
class CourseResult:
    score: float
    fell: bool
    fault: str | None
    clamps: dict[str, int]
    clamped_share: float  # of the states answered while armed
    energy: float  # J of positive mechanical work along the course
    scorer: Scorer


def run_course(
    loop: ControlLoop,
    course: Course = STANDARD,
    seed: int = 0,
    watch: Callable[[float, Reading], None] | None = None,
) -> CourseResult:
    """Stand up and walk a course, until its end or a fall. `seed` draws the pushes."""
    robot = loop.robot
    scorer = Scorer(course, robot.profile.keys.fall_height)
    size = robot.parameters.push
    pushes = np.random.default_rng([seed, 1]).uniform(-size, size, (len(course.goals), 2))
    loop.start()
    begin, pushed, energy = loop.now, -1, 0.0
    while (time := loop.now - begin) < course.seconds and not scorer.fell:
        index, into = course.place(time)
        if pushed < index < len(pushes) and into >= PUSH_AFTER:
            pushed = index
            robot.engine.push(np.append(pushes[index], 0.0))
        reading = loop.step(course.goal(time))
        truth, time = robot.truth, loop.now - begin
        turn = rotations.matrix(truth.orientation)
        linear, yaw = truth.linear_velocity.dot(turn), truth.angular_velocity.dot(turn).item(2)
        scorer.add(time, robot.clearance, truth.orientation, linear, yaw)
        powers = (robot.torque * robot.joint_velocities).tolist()
        energy += sum(power for power in powers if power > 0) * robot.period
        if watch:
            watch(time, reading)
    limiter, fault = loop.monitor.limiter, loop.monitor.fault
    return CourseResult(
        score=scorer.score(),
        fell=scorer.fell,
        fault=None if fault is None else str(fault),
        clamps=dict(limiter.clamps),
        clamped_share=limiter.clamped_states / max(limiter.states, 1),
        energy=energy,
        scorer=scorer,
    )
