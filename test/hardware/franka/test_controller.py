"""The loop's torques and frames, with no robot. The tip stands 0.45 m from the first axis."""

import numpy as np
import pytest
from pytest import approx

from sim2real.hardware.franka.controller import Controller
from sim2real.hardware.franka.frames import Flange

ZEROS, TURN, ALL = np.zeros(7), np.eye(7)[0], np.full(7, 87.0)


@pytest.fixture
def q(arm):
    return arm.keys.poses.stand


@pytest.fixture
def controller(arm, q):
    return Controller(arm, arm.allowed.torque, q, 5.0)


def ramp(controller, q, dq=ZEROS):
    torques = [ZEROS]
    for _ in range(120):
        torques.append(controller.torque(q, dq, torques[-1]))
    return np.array(torques)


def test_it_begins_without_a_torque(controller, q):
    assert ramp(controller, q) == approx(0, abs=1e-9)


def test_a_turn_of_the_base_meets_both_springs(controller, q):
    controller.follow(q + 0.005 * TURN, ALL)
    springs, elbow = 0.005 * (1500 * 0.45**2 + 40), 0.005 * 20
    assert springs - 0.01 < ramp(controller, q)[-1, 0] < springs + elbow


def test_torques_ramp_below_the_robots_rate_in_one_direction(controller, q):
    controller.follow(q + 0.5, ALL)
    torques = ramp(controller, q)
    assert np.abs(np.diff(torques, axis=0)).max() == approx(0.9)
    assert torques[1] / 0.9 == approx(torques[-1] / np.abs(torques[-1]).max())


def test_no_torque_passes_the_commands_limit_or_the_robots(arm, controller, q):
    controller.follow(q, np.full(7, 2.0))
    assert np.abs(ramp(controller, q, ZEROS + 50)[-1]) == approx(2)
    controller.follow(q, np.full(7, np.inf))
    total = np.abs(ramp(controller, q, ZEROS + 50)[-1]) + np.abs(arm.outline.load(q))
    assert total == approx([87] * 4 + [12] * 3)
    weak = Controller(arm, np.full(7, 3.0), q, 0)
    weak.follow(q, ALL)
    assert np.abs(ramp(weak, q, ZEROS + 50)[-1]) == approx(3)


def test_damping_pulls_nowhere(controller, q):
    controller.follow(q + 0.5, ALL)
    controller.damp()
    assert ramp(controller, q - 0.1) == approx(0, abs=1e-9)
    assert ramp(controller, q, 0.01 * TURN)[-1, 0] < -0.01 * 200 * 0.45**2


def test_it_is_forsaken_after_the_profiles_timeout(controller):
    assert not controller.forsaken(5.1) and controller.forsaken(5.101)
    controller.hear(5.1)
    assert not controller.forsaken(5.2)


def test_once_it_has_let_go_it_goes_along_and_takes_no_command(controller, q):
    controller.follow(q + 0.5, ALL)
    controller.let_go(q, 6.0)
    controller.follow(q + 0.5, ALL)
    assert ramp(controller, q) == approx(0, abs=1e-9)
    controller.tend(pushed := q + 0.2 * TURN)
    turn = 3 / (1500 * 0.45)  # at which the spring has 0.3 of its 10 N
    assert ramp(controller, pushed)[-1, 0] == approx(-3 * 0.45 - 40 * turn, abs=20 * turn)
    ends = [controller.done(speed * TURN, now) for speed in (0, 1) for now in (6.29, 6.31, 7.01)]
    assert ends == [False, True, True, False, False, True]


def test_the_wrench_is_the_same_whatever_frame_desk_has(arm, q):
    """The bare flange is 152.4 mm behind the tip, and turned by 45° about z."""
    flange = Flange(arm)
    assert flange.pose(q)[:3, 3] == approx([0.45, 0, 0.09 + 0.1524], abs=2e-4)
    pressing = flange.felt([0, 0, 7, 0, 0, 2], np.eye(4))
    assert pressing == approx([0, 0, -7, 0, 0, -2], abs=1e-9)
    sideways = flange.felt([2**0.5, -(2**0.5), 0, 0, 0, 0], np.eye(4))
    assert sideways == approx([-2, 0, 0, 0, 2 * 0.1524, 0], abs=1e-6)
