"""Each trouble does to a Go2 what its row says, by figures worked out by hand."""

import math

import numpy as np
import pytest
from pytest import approx

from sim2real.robot import rotations
from trouble_rig import FLOATING, MASS, G, rig

__all__ = ["rig"]


def degrees_from_z(vector):
    return math.degrees(math.acos(vector[2] / np.linalg.norm(vector)))


@pytest.mark.parametrize(("number", "uphill"), [(0, (1, 0)), (1, (0, 1))])
def test_it_starts_on_the_ramp_which_outlasts_the_course(rig, number, uphill):
    own = rig("ramp", number=number)
    felt = own.run(0.4).imu.linear_acceleration
    assert degrees_from_z(felt) == approx(12, abs=1)
    assert felt[:2] @ uphill > 0.9 * np.linalg.norm(felt[:2])
    flat = rig("slippery", 1.0)
    flat.run(0.4)
    over = own.robot.clearance * math.cos(math.radians(12))
    assert over == approx(flat.robot.clearance, abs=0.004)
    ring = 5 * np.exp(1j * np.linspace(0, math.tau, 360))
    rise = np.ptp(own.setup.ground.height(ring.real, ring.imag))
    assert rise == approx(10 * math.tan(math.radians(12)), rel=1e-3)


def test_a_pull_accelerates_it_backwards(rig):
    own = rig("pull", **FLOATING)
    own.run(0.06)
    before = own.velocity()
    own.run(0.095)
    gained = own.velocity() - before
    assert np.linalg.norm(gained) == approx(30 / MASS * 0.1, rel=0.02)
    assert gained[0] < -0.9 * np.linalg.norm(gained)


def test_one_kick_comes_in_each_goal(rig):
    own = rig("kicks", **FLOATING)
    own.run(0.24)
    assert own.velocity() == approx(0, abs=1e-3)
    own.run(0.2)
    assert np.linalg.norm(own.velocity()[:2]) == approx(1.4, rel=0.01)


def test_it_slides_on_a_slippery_floor(rig):
    own = rig("slippery")
    own.run(0.2)
    own.robot.engine.push(np.array([1.0, 0, 0]))
    own.run(0.25)
    assert own.velocity()[0] == approx(1 - 0.25 * G * 0.25, abs=0.05)


def test_a_load_weighs_on_the_feet_of_its_side(rig):
    left, right = rig("load", number=1, standing=True).stand().reshape(2, 2).sum(axis=0)
    assert left + right == approx((MASS + 6) * G, rel=0.02)
    # It is 5 cm to the left, and the feet are 14 cm from the middle.
    assert left - right == approx(6 * G * 0.05 / 0.142, rel=0.3)


def test_a_weak_leg_gives_its_share(rig):
    (torque,) = rig("weak_leg", number=1, **FLOATING).torques(0.005, lambda _: 1.0)
    assert torque == approx([1] * 3 + [0.6] * 3 + [1] * 6)


def test_every_encoder_is_off(rig):
    own = rig("offsets", **FLOATING)
    errors = np.degrees(own.run(0.01).joint_positions - own.robot.joint_positions)
    assert set(errors.round(6)) == {-4, 4}


def test_a_level_robot_seems_tilted_to_all_of_its_imu(rig):
    own = rig("tilted_imu", height=5.0)
    imu = own.run(0.01).imu
    assert rotations.tilt(own.robot.truth.orientation) < 1e-3
    assert math.degrees(rotations.tilt(imu.orientation)) == approx(5, abs=0.05)
    imu = rig("tilted_imu").run(0.5).imu
    up = rotations.matrix(imu.orientation) @ imu.linear_acceleration
    assert degrees_from_z(up) < 1 < 3.5 < degrees_from_z(imu.linear_acceleration)


def test_commands_are_late(rig):
    torques = rig("delay", **FLOATING).torques(0.05, lambda _: 0.05)
    assert torques[:, 0].tolist() == [0] * 7 + [0.05] * 3


def test_the_motors_hold_the_last_command_while_others_are_lost(rig):
    torques = rig("lost_commands", **FLOATING).torques(1, lambda state: 1e-4 * state)[:, 0]
    (held,) = np.nonzero(np.diff(torques) == 0)
    assert len(held) == 20 and np.ptp(held) == 19


def test_a_stiff_joint_turns_only_for_more_than_its_friction(rig):
    friction, speeds = 0.1 + 0.05 * 23.7, []
    for share in (0.8, 1.5):
        own = rig("stiff_joints", **FLOATING)
        own.torques(0.1, lambda _, share=share: np.eye(12)[0] * share * friction)
        speeds.append(own.robot.joint_velocities[0])
    assert abs(speeds[0]) < 0.1 < 1 < speeds[1]
