"""Each trouble does to a Go2 what its row says, by figures worked out by hand."""

import math

import numpy as np
import pytest
from pytest import approx

from sim2real.robot.profile import Profile
from sim2real.sim.parameters import nominal
from sim2real.sim.terrain import FLAT
from sim2real.tasks.velocity.troubles.held_out import short_leg
from sim2real.tasks.velocity.troubles.trouble import Setup
from small_robots import rover
from trouble_rig import COURSE, FLOATING, MASS, G, rig

__all__ = ["rig"]


def test_a_snag_takes_its_impulse_and_lets_go(rig):
    own = rig("snag", **FLOATING)
    own.robot.engine.push(np.array([5.0, 0, 0]))
    own.run(0.75)
    assert own.velocity()[0] == approx(5, abs=0.01)
    own.run(0.5)
    assert 5 - own.velocity()[0] == approx(40 * 0.3 / MASS, rel=0.08)


def test_grass_slows_it_as_four_dampers_would(rig):
    own = rig("grass", **FLOATING)
    own.robot.engine.push(np.array([1.0, 0, 0]))
    own.run(0.1)
    assert 1 - own.velocity()[0] == approx(1 - math.exp(-4 * 6 / MASS * 0.1), rel=0.06)


@pytest.mark.parametrize(("lift", "held"), [(30, True), (70, False)])
def test_mud_holds_the_robot_against_less_than_four_times_its_force(rig, lift, held):
    own = rig("mud", gravity=-lift / MASS)
    start = own.robot.truth.position[2]
    own.robot.engine.push(np.array([0, 0, -0.2]))
    own.run(0.7)
    assert (own.robot.truth.position[2] < start + 0.03) == held


def test_a_floating_robot_is_left_behind_by_the_floor_and_feels_nothing(rig):
    own = rig("swaying_floor", **FLOATING)
    assert own.run(0.5).imu.linear_acceleration == approx(0, abs=0.02)
    assert np.linalg.norm(own.velocity()) == approx(1.5 / math.pi, rel=0.02)
    assert own.robot.truth.angular_velocity == approx(0, abs=1e-3)


def test_boots_weigh_on_the_feet_and_not_on_the_knees(rig):
    own, bare = rig("boots", standing=True), rig("boots", 0.0, standing=True)
    assert own.stand().sum() - bare.stand().sum() == approx(4 * 0.25 * G, abs=0.5)
    assert own.robot.torque[2::3] == approx(bare.robot.torque[2::3], abs=0.25)


def test_a_short_leg_leaves_the_weight_to_the_other_diagonal(rig):
    forces = rig("short_leg", 3.0, standing=True).stand()
    assert forces[1:3].sum() > 0.85 * MASS * G


@pytest.mark.parametrize("build", [lambda: Profile.load("go2"), rover])
def test_one_foot_or_wheel_is_drawn_in(build):
    profile = build()
    setup = Setup(profile, nominal(profile), FLAT, COURSE, 1, 0, np.random.default_rng(0))
    pose, short = profile.keys.poses.stand, short_leg(setup, 1.5).profile
    moved = short.legs.motion(pose).positions - profile.legs.motion(pose).positions
    assert np.linalg.norm(moved, axis=1) == approx([0, 0.015, 0, 0])


def test_a_flat_battery_lowers_the_top_speed(rig):
    own = rig("flat_battery", 50.0, **FLOATING)
    own.torques(0.1, lambda _: np.eye(12)[2] * 10)
    assert own.robot.joint_velocities[2] == approx(0.5 * 15.7, rel=0.03)


def test_one_leg_goes_limp_for_a_while(rig):
    torques = rig("cutout", number=2, **FLOATING).torques(1.5, lambda _: 0.01)
    assert (torques == 0).sum(axis=0).tolist() == [0] * 6 + [30] * 3 + [0] * 3
