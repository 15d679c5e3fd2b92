"""The planner, for a robot that follows its goal with a lag among points that it knows."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx

from sim2real.bench.navigation.trips import Trips, read_barn
from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.runtime.navigation.cost_to_go import CostToGo
from sim2real.runtime.navigation.journey import Journey, Result
from sim2real.sim.depth_camera import DepthCamera


def walls(*lines):
    places = np.concatenate([np.zeros(0), *(np.linspace(*ends, 60) for ends in lines)])
    return np.column_stack([places.real, places.imag, 0 * places.real])


def travel(go2, points, goal, power=1.0):
    journey = Journey(go2, power * np.array([1.2, 0.6, 1.2]), np.array(goal, float))
    place, yaw, velocity, now = 0j, 0.0, np.zeros(3), 0.0
    while journey.result is Result.UNDER_WAY:
        base = rotations.pose((place.real, place.imag, 0.3), rotations.from_rpy(0, 0, yaw))
        velocity += (journey.step(points, base, now) - velocity) / 2
        place += 0.1 * complex(*velocity[:2]) * np.exp(1j * yaw)
        yaw, now = yaw + 0.1 * velocity[2], now + 0.1
        own = (points[:, :2] @ (1, 1j) - place) * np.exp(-1j * yaw)
        assert not ((np.abs(own.real) < 0.38) & (np.abs(own.imag) < 0.2)).any()
    return journey, place, yaw


def test_the_cost_is_the_length_of_the_way_round():
    free, barred = (CostToGo(walls(*w), 0j, 3 + 0j, 0.3) for w in ([], [(1.5 - 1j, 1.5 + 1j)]))
    assert free.at(np.array([0, 3 + 4j, -1 + 3j])) == approx([3, 4, 5], rel=0.03)
    # Two tangents of 1.68 m, and 1.91 rad about the wall's end at 0.65 m.
    assert barred.at(np.zeros(1, complex)) == approx(4.6, rel=0.04)
    assert CostToGo(walls(), 0j, 30j, 0.3).at(np.zeros(1, complex)) == approx(30, rel=0.01)


@pytest.mark.parametrize(
    ("points", "goal"),
    [
        (walls(), (-2, 1, 2.0)),
        (walls((1.5 - 3j, 1.5 + 0.2j), (1.5 + 1j, 1.5 + 4j)), (3, 0, -1.5)),
        (
            walls((-0.5 + 0.8j, 1 + 0.8j), (1 + 0.8j, 1 - 0.8j), (-0.5 - 0.8j, 1 - 0.8j)),
            (2.5, 0, 0),
        ),
    ],
    ids=["behind it", "through a door of 0.8 m", "out of a dead end"],
)
def test_it_reaches_the_pose_untouched(go2, points, goal):
    journey, place, yaw = travel(go2, points, goal)
    assert journey.result is Result.REACHED and journey.seconds < 20
    assert abs(place - complex(*goal[:2])) < 0.3
    assert abs(math.remainder(yaw - goal[2], math.tau)) < 0.2


def test_a_slow_turn_is_not_stuck(go2):
    assert travel(go2, walls(), (0, 0, 3.1), power=0.2)[0].result is Result.REACHED


def test_after_a_pause_it_does_not_go_on(go2):
    journey = Journey(go2, np.ones(3), np.array([5.0, 0, 0]))
    assert [journey.step(walls(), np.eye(4), now).any() for now in (0, 1, 3)] == [1, 1, 0]
    assert journey.result is Result.CANCELLED


def test_in_a_closed_room_it_says_that_it_is_stuck(go2):
    corners = [0.9 * 1j**k * (1 + 1j) for k in range(5)]
    journey, *_ = travel(go2, walls(*itertools.pairwise(corners)), (2, 0, 0))
    assert journey.result is Result.STUCK
    assert not journey.step(walls(), np.eye(4), 99.0).any()


def test_with_its_lens_covered_a_whole_robot_stands_and_is_stuck(go2, monkeypatch):
    monkeypatch.setattr(DepthCamera, "_spoilt", lambda _, depths: depths * np.nan)
    places = []
    trips = Trips(
        Policy.load("go2_walk"),
        go2,
        "mujoco",
        posts=(np.array([[9.0, 9.0]]),),
        watch=lambda loop: places.append(loop.robot.truth.position[:2]),
    )
    assert trips.play(0).failure == "stuck"
    assert np.abs(places).max() < 0.2


def test_a_whole_robot_finds_the_gap_in_a_row_of_posts(go2, tmp_path):
    rows = [f"0,{x:.3f},5" for x in np.arange(-4.5, 0, 0.15) if not -1.9 < x < -0.9]
    (path := tmp_path / "posts.csv").write_text("\n".join(["world,x,y", *rows]))
    trip = Trips(Policy.load("go2_walk"), go2, "mujoco", posts=read_barn(path)).play(0)
    assert trip.failure is None and 9 / 1.2 < trip.seconds < 20
    path.write_text("x;y\n1;2")
    with pytest.raises(Refusal, match="header world,x,y"):
        read_barn(path)
