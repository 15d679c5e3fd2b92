"""The navigators, for a robot that follows its goal with a lag among points that it knows."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx

from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.runtime.navigation.backing import Backing
from sim2real.runtime.navigation.cost_to_go import CostToGo
from sim2real.runtime.navigation.journey import Journey, Result
from sim2real.runtime.navigation.learned import Learned
from sim2real.safety.braking import Brake
from tiny_policies import navigator


def walls(*lines):
    places = np.concatenate([np.zeros(0), *(np.linspace(*ends, 60) for ends in lines)])
    return np.column_stack([places.real, places.imag, 0 * places.real])


def travel(go2, points, goal, power=1.0, policy=None, aided=True):
    journey = Journey(go2, power * np.array([1.2, 0.6, 1.2]), np.array(goal, float), policy, aided)
    place, yaw, velocity, now = 0j, 0.0, np.zeros(3), 0.0
    (brake := Brake(go2)).see(points, 0)
    while journey.result is Result.UNDER_WAY:
        base = rotations.pose((place.real, place.imag, 0.3), rotations.from_rpy(0, 0, yaw))
        brake.place(base, 0)
        velocity += (brake.allowed(journey.step(points, base, now)) - velocity) / 2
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
@pytest.mark.parametrize("name", ["", "go2_navigate"])
def test_it_reaches_the_pose_untouched(go2, points, goal, name):
    journey, place, yaw = travel(go2, points, goal, policy=name and Policy.load(name))
    assert journey.result is Result.REACHED and journey.seconds < (60 if name else 20)
    assert abs(place - complex(*goal[:2])) < 0.3
    assert abs(math.remainder(yaw - goal[2], math.tau)) < 0.2


@pytest.mark.parametrize(("aided", "result"), [(True, Result.REACHED), (False, Result.STUCK)])
def test_a_policy_that_wedges_itself_in_a_funnel_is_backed_out_and_led_round(go2, aided, result):
    funnel = walls((1 + 0.6j, 2 + 0.2j), (1 - 0.6j, 2 - 0.2j))
    journey, *_ = travel(go2, funnel, (3.5, 0, 0), policy=navigator((0.6, 0, 0)), aided=aided)
    assert journey.result is result


@pytest.mark.parametrize(
    ("walked", "yaw", "least", "most"),
    [(3, 0, 0.7, 1), (0.5, 0, 0.3, 0.5), (0, 0, 0, 0), (3, math.pi / 2, 0, 0)],
    ids=["a long way", "a short one", "none", "and it has turned since"],
)
def test_it_backs_only_over_the_way_that_it_has_just_walked(go2, walked, yaw, least, most):
    backing, place, gone = Backing(go2, np.ones(3)), complex(walked), 0
    for x in np.arange(0, walked + 0.01, 0.021):
        backing.follow(complex(x), 0, 5 * (x - walked) - 2)
    for turned in np.linspace(0, 1, 15):
        backing.follow(place, turned * yaw, 1.5 * turned - 1.6)
    for now in np.arange(0, 60, 0.1):
        backing.follow(place, yaw, now)
        backing.begins(walls())
        if (goal := backing.goal(walls())) is not None:
            assert goal == approx([-0.2, 0, 0])
            place, gone = place - 0.02 * np.exp(1j * yaw), gone + 0.02
    assert least <= gone <= most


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


@pytest.mark.parametrize(
    ("asked", "sent"),
    [((1, 0, 1), (0.3, 0, 0.3)), ((-1, 0.1, 0), (0, 0.1, 0)), ((math.nan, 0, 1), (0, 0, 0))],
    ids=["on its curve within the cap", "never backwards", "not on a broken output"],
)
def test_a_policy_is_obeyed(go2, asked, sent):
    learned = Learned(navigator(asked), go2, np.array([0.3, 0.15, 0.6]))
    assert learned.step(walls(), np.eye(4), 5, 0) == approx(sent)


def test_a_policy_that_the_brake_would_stop_for_ever_slides_past(go2):
    post, wanted = np.array([[0.5, 0.26, 0]]), np.array([1.0, 0, 0])
    (brake := Brake(go2)).see(post, 0)
    brake.place(np.eye(4), 0)
    sent = Learned(navigator(wanted), go2, np.array([1.2, 0.6, 1.2])).step(post, np.eye(4), 5, 0)
    assert not brake.allowed(wanted).any()
    assert brake.allowed(sent).any() and sent[1] + sent[2] < 0


def test_a_policy_sees_in_its_own_frame(go2):
    policy = navigator((0, 0, 0), ["joint_velocity", "goal_bearing", "depth_rays"])
    learned, left = Learned(policy, go2, np.ones(3)), rotations.from_rpy(0, 0, math.pi / 2)
    for now, y in ((7.0, 0.9), (7.2, 1.0)):
        learned.step(np.array([[1.9, 3, 0]]), rotations.pose((2, y, 0.3), left), -1 + 1j, now)
    assert policy.observation[:6] == approx([0.5, 0, 0, 0, 1, 3], abs=1e-6)
    assert np.exp(policy.observation[6:]) == approx([3, 3, 3, 3, 2.0025, 3, 3, 3], abs=1e-4)
