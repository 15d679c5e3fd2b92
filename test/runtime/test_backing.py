"""When a navigator walks backwards, and how far. The robot follows its goal exactly."""

import cmath
import math

import numpy as np
import pytest

from sim2real.robot import rotations
from sim2real.robot.depth import Depth, Lens
from sim2real.runtime.navigation.journey import Journey
from sim2real.safety.braking import Brake
from sim2real.safety.obstacles import ObstacleMap

CAP = np.array([1.2, 0.6, 1.2])
BLANK = Depth(np.full((48, 64), np.nan), Lens(64, 48, 36.0, 36.0, 31.5, 23.5))
LEVEL = np.array([[0, 0, 1, 0.35], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


class Walk:
    def __init__(self, go2, goal=9, power=1.0):
        self.profile, self.brake = go2, Brake(go2)
        self.journey = Journey(go2, power * CAP, np.array([goal.real, goal.imag, 0.0]))
        self.place, self.yaw, self.now, self.backed = 0j, 0.0, 0.0, 0.0
        self.points, self.bases = np.zeros((0, 3)), []

    @property
    def base(self):
        place = self.place.real, self.place.imag, 0.3
        return rotations.pose(place, rotations.from_rpy(0, 0, self.yaw))

    def run(self, seconds, follows=True, see=None):
        """`backed` counts the m that it is asked to go back, whether or not it `follows`."""
        for _ in range(round(10 * seconds)):
            self.bases.append(self.base)
            points = see() if see else self.points
            self.brake.see(points, 0)
            self.brake.place(self.base, 0)
            goal = self.brake.allowed(self.journey.step(points, self.base, self.now))
            self.place += follows * 0.1 * complex(*goal[:2]) * cmath.exp(1j * self.yaw)
            self.yaw, self.now = self.yaw + follows * 0.1 * goal[2], self.now + 0.1
            self.backed += 0.1 * max(-goal[0], 0)
        return self

    def wedged(self):
        """Posts 11 cm from its flanks and 29 cm from its nose, which leave only the way back."""
        own = np.array([x + y for x in np.arange(-0.3, 0.6, 0.1) for y in (0.3j, -0.3j)] + [0.63])
        places = self.place + own * cmath.exp(1j * self.yaw)
        return np.column_stack([places.real, places.imag, 0 * places.real])

    def blank(self, late=1):
        """What a blank frame of so many steps ago puts on the map."""
        stand = self.profile.keys.poses.stand
        return ObstacleMap(self.profile).take(BLANK, self.bases[-late], LEVEL, stand)


def test_after_a_fast_walk_it_backs_a_metre_at_most(go2):
    walk = Walk(go2).run(3)
    assert walk.place.real > 2.7
    assert 0.7 < walk.run(15, see=walk.wedged).backed <= 1


@pytest.mark.parametrize(
    ("aside", "degrees", "backs"), [(0.17, 0, True), (0.21, 0, False), (0, 45, False)]
)
def test_it_does_not_back_beside_its_way(go2, aside, degrees, backs):
    walk = Walk(go2).run(2)
    walk.place, walk.yaw = walk.place + 1j * aside, math.radians(degrees)
    assert bool(walk.run(4, see=walk.wedged).backed) == backs


@pytest.mark.parametrize(("shift", "turn"), [(0.25, 0), (-0.5, 0), (-0.5, math.pi)])
def test_after_a_jump_of_the_odometry_it_has_no_way_back(go2, shift, turn):
    walk = Walk(go2).run(2)
    walk.place, walk.yaw = walk.place + shift, turn
    assert not walk.run(4, see=walk.wedged).backed


@pytest.mark.parametrize("width", [1.1, 50])
def test_held_by_a_person_or_for_lost_depth_it_does_not_back_and_then_walks_on(go2, width):
    walk = Walk(go2, goal=6)
    walk.points = np.array([(x, y * width / 2, 0) for x in np.arange(-1, 5, 0.05) for y in (-1, 1)])
    there = walk.run(2).run(3.5, follows=False).place
    assert walk.run(2).backed == 0 and (walk.place - there).real > 1


def test_it_does_not_keep_pushing_against_what_is_behind_it(go2):
    walk = Walk(go2).run(2)
    assert 0 < walk.run(12, follows=False, see=walk.wedged).backed < 0.35


@pytest.mark.parametrize(("power", "goal"), [(0.1, 9), (0.3, -9)])
def test_a_slow_robot_is_not_taken_to_be_held(go2, power, goal):
    walk = Walk(go2, power=power).run(0.15 / power + 1)
    walk.journey.goal = np.array([goal, 0.0, 0])
    assert not walk.run(5).backed
    assert not len(walk.journey._planner._shunned)


def test_blank_frames_that_come_late_end_a_step_back(go2):
    walk = Walk(go2).run(1.5)
    before = walk.run(2.8, see=walk.wedged).backed
    assert before > 0.1 and walk.run(2, see=lambda: walk.blank(late=4)).backed == before


def test_once_its_lens_is_free_it_walks_on_by_the_same_way(go2):
    walk = Walk(go2).run(1.5)
    there = walk.run(2.5, see=walk.blank).place
    assert not walk.run(2).backed and (walk.place - there).real > 1.7
    assert not len(walk.journey._planner._shunned)


def test_the_time_that_it_turned_at_the_goal_is_no_time_held(go2):
    walk = Walk(go2).run(1.4)
    walk.journey.goal = np.array([walk.place.real, 0, 3])
    walk.run(3, follows=False).journey.goal = np.array([9.0, 0, 0])  # A localizer has moved it.
    assert not walk.run(1.5, see=walk.wedged).backed
