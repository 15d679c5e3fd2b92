import numpy as np
import pytest

from sim2real.evaluate.intervals import rate_interval
from sim2real.evaluate.judge import Judge
from sim2real.robot import rotations
from sim2real.robot.state import level
from sim2real.sim.tabletop import Layout, TabletopState

BALL = Layout("reach", np.array([0.2, 0, 0.05]))
CUBE = Layout("pick_place", np.array([0.2, 0, 0.0125]), 0.0, np.array([0.2, 0.1, 0.0125]))


def judged(layout, moment):
    """`moment` gives the object's state and the hand at a time."""
    judge = Judge(layout)
    for step in range(1200):
        judge.add(step / 100, *moment(step / 100))
    return judge


@pytest.mark.parametrize(
    ("near", "failure"),
    [
        (lambda t: t > 3.495, None),
        (lambda t: t > 3.6, "too late"),
        (lambda t: t != 3.8, "too late"),
        (lambda t: t < 3.9, "did not stay"),
        (lambda t: t > 4.1, "never arrived"),
    ],
)
def test_a_reach_is_judged_by_its_whole_last_half_second(near, failure):
    ball = TabletopState(BALL.position, level())
    judge = judged(
        BALL, lambda t: (ball, np.add(BALL.position, (0, 0, 0.019 if near(t) else 0.021)))
    )
    assert (judge.failure, judge.success, judge.seconds) == (failure, failure is None, 4)


def cube(y=0.0, z=0.0125, roll=0.0, **rest):
    return TabletopState(np.array([0.2, y, z]), rotations.from_rpy(roll, 0, 0.4), **rest)


CARRIED = cube(z=0.033, touched=True)


@pytest.mark.parametrize(
    ("first", "then", "failure"),
    [
        (CARRIED, cube(y=0.071), None),
        (CARRIED, cube(y=0.1, roll=np.pi / 2), None),
        (CARRIED, cube(y=0.069), "left off the goal"),
        (CARRIED, cube(y=0.1, touched=True), "not let go"),
        (CARRIED, cube(y=0.1, speed=0.02), "not at rest"),
        (CARRIED, cube(y=0.1, z=0.03), "not at rest"),
        (cube(z=0.032, touched=True), cube(y=0.1), "never lifted"),
        (cube(z=0.036, roll=np.pi / 4, touched=True), cube(y=0.1), "never lifted"),
        (cube(), cube(), "never touched"),
    ],
)
def test_a_cube_must_be_lifted_and_then_lie_alone_at_its_goal(first, then, failure):
    judge = judged(CUBE, lambda t: (first if t <= 2 else then, np.zeros(3)))
    assert (judge.failure, judge.seconds) == (failure, 10 if failure else 2.5)


def test_a_cube_that_is_let_go_too_late_or_after_a_fault_fails():
    late = judged(CUBE, lambda t: (CARRIED if t < 9.6 else cube(y=0.1), np.zeros(3)))
    assert late.failure == "too late"
    stopped = Judge(CUBE)
    stopped.add(0, CARRIED, np.zeros(3))
    stopped.fault()
    stopped.add(1, cube(y=0.1), np.zeros(3))
    assert (stopped.failure, stopped.done) == ("fault", True)


def test_the_interval_of_a_rate_is_wilsons():
    assert rate_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert rate_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert rate_interval(20, 20) == pytest.approx((0.8389, 1), abs=1e-4)
