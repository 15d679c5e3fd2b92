"""The brake's geometry. The standing Go2 is from 35.8 cm behind to 33.5 ahead, and 32.8 wide."""

import cmath
import math

import numpy as np
import pytest
from pytest import approx

from sim2real.robot import rotations
from sim2real.safety.braking import Brake, arcs

TAIL, FRONT, SIDE = -0.35804, 0.335, 0.164


def among(profile, *own, place=2 - 1j, yaw=0.7):
    """Of points in the base's frame, as x + iy."""
    places, brake = place + np.array(own, complex) * cmath.exp(1j * yaw), Brake(profile)
    brake.see(np.column_stack([places.real, places.imag, 0 * places.real]), 0)
    brake.place(rotations.pose((place.real, place.imag, 0.3), rotations.from_rpy(0, 0, yaw)), 0)
    return brake


def test_before_a_frame_it_knows_nothing_and_says_so(go2):
    brake = Brake(go2)
    assert brake.points.shape == (0, 3) and brake.holding is False
    assert brake.half_width == approx(SIDE + 0.12)
    assert brake.along(np.eye(3)[:1], np.zeros(1))[0] == approx(0.3)
    brake.place(np.eye(4), 0)
    assert brake.lost == "no fresh depth frame for 0.3 s"


def test_a_frame_from_the_future_is_not_fresh_and_a_lost_brake_holds_nothing_back(go2):
    brake = among(go2, 0.8)
    assert brake.allowed(np.eye(3)[0]).any() and brake.holding
    brake.place(np.eye(4), -(10**9))
    assert brake.allowed(np.eye(3)[0]).tolist() == [0, 0, 0] and brake.lost and not brake.holding


@pytest.mark.parametrize(
    ("point", "room"),
    [
        (TAIL - 0.2, 0.08),
        (-0.2 + (SIDE + 0.2) * 1j, 0.08),
        (-0.2 - (SIDE + 0.2) * 1j, 0.08),
        (TAIL - 0.15 - (SIDE + 0.2) * 1j, 0.13),
        (-0.2 + (SIDE - 0.05) * 1j, -0.17),
        (FRONT + 0.4, 0.1),
    ],
    ids=["behind", "left", "right", "off a corner", "under it", "ahead"],
)
def test_the_room_is_beyond_12_cm_about_it_and_30_about_its_nose(go2, point, room):
    assert among(go2, point).along(np.eye(3)[:1], np.zeros(1))[0] == approx(room, abs=1e-4)


@pytest.mark.parametrize("way", [1, -1, 1j, -1j])
def test_it_looks_as_far_as_a_path_leads(go2, way):
    goal = np.array([[way.real, way.imag, 0.0]])
    barred = among(go2, 3 * way).along(goal, np.array([0, 1, 3.0]))[1]
    assert barred.tolist() == [[False, False, True]]


def test_a_robot_that_is_slow_to_stop_looks_further(go2):
    brake = among(go2, FRONT + 0.3 + 1.9)
    brake.horizon = 3.0
    assert brake.allowed(np.array([1.2, 0, 0])) == approx([0.6, 0, 0])


def test_an_arc_is_of_a_circle():
    chords, yaws = arcs(np.array([[1.0, 0, 2]]), np.array([math.pi / 4, math.pi / 2]))
    assert chords[0] == approx([0.5 + 0.5j, 1j]) and yaws[0] == approx([math.pi / 2, math.pi])


@pytest.mark.parametrize("side", [-1, 1])
def test_sideways_it_creeps_or_keeps_within_the_25_degrees_that_it_sees(go2, side):
    assert among(go2).allowed(np.array([0, 0.6 * side, 0])) == approx([0, 0.3 * side, 0])
    assert among(go2).allowed(np.array([1.0, side, 0]))[1] == approx(0.4663 * side, abs=1e-4)


@pytest.mark.parametrize("way", [1, 1j])
@pytest.mark.parametrize(("room", "speed"), [(0.045, 0), (0.065, 0.06)])
def test_under_5_cm_a_second_it_stands(go2, way, room, speed):
    point = FRONT + 0.3 + room if way == 1 else -0.1 + (SIDE + 0.12 + room) * 1j
    goal = np.array([way.real, way.imag, 0.0])
    assert among(go2, point).allowed(0.2 * goal) == approx(speed * goal)


@pytest.mark.parametrize(
    ("beside", "ahead", "passes"),
    [(0.09, 0.1, True), (0.09, 0.08, False), (0.02, 0.065, True), (0.02, 0.055, False)],
)
def test_along_what_is_too_near_it_comes_no_nearer_and_to_nothing_new_within_6_cm(
    go2, beside, ahead, passes
):
    """It backs, so that the circle about its nose meets nothing."""
    brake = among(go2, -0.2 + (SIDE + beside) * 1j, -0.6 + (SIDE + ahead) * 1j)
    goal = np.array([[-0.3, 0, 0]])
    assert brake.along(goal, np.array([0, 0.5, 1]))[1].any() != passes


def test_several_goals_are_judged_each_by_itself(go2):
    goals = np.array([[0.3, 0, 0], [-0.3, 0, 0]])
    barred = among(go2, FRONT + 0.25).along(goals, np.array([0, 0.5, 1]))[1]
    assert barred.tolist() == [[False, True, True], [False] * 3]
