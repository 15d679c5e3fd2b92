from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from sim2real.robot.state import JointCommand
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot

ZERO, ONE = np.zeros(12), np.ones(12)


@pytest.fixture
def make(go2, closing):
    def make(period=None, fixed_base=True, **changes):
        own, engine = replace(nominal(go2), **changes), find_engine("mujoco")
        return closing(SimulatedRobot(engine, go2, own, period=period, fixed_base=fixed_base))

    return make


def test_a_robot_starts_limp_at_rest_with_its_feet_on_the_ground(make, go2):
    robot = make(fixed_base=False)
    folded = 0.213 * (np.cos(1.36) + np.cos(1.36 - 2.65)) + 0.022
    assert robot.truth.position[2] == approx(folded, abs=0.003)
    reading = robot.step()
    assert reading.joint_positions == approx(go2.keys.poses.rest, abs=0.01)
    assert not reading.joint_efforts.any()


def test_each_reading_is_read_once(make):
    robot = make()
    assert robot.read() is None
    reading = robot.step()
    assert robot.read() is reading
    assert robot.read() is None


@pytest.mark.parametrize(("period", "timestep"), [(None, 0.0025), (0.002, 0.002), (0.006, 0.002)])
def test_stamps_follow_the_engines_time(make, period, timestep):
    robot = make(period)
    stamps = [robot.step().stamp for _ in range(3)]
    assert robot.engine.model.opt.timestep == approx(timestep)
    assert stamps[-1] == 3 * stamps[0] == round(robot.engine.data.time * 1e9)


def test_a_commands_limit_caps_its_torque_and_zero_means_none(make):
    robot = make(strength=0.5 * ONE)
    robot.write(JointCommand(ZERO, ZERO, -9 * ONE, ZERO, ZERO, np.tile([0.0, 2, 99], 4)))
    assert robot.step().joint_efforts[:3] == approx([0, -1, -4.5])


def test_a_motor_follows_its_own_encoder_offset_and_all(make, go2):
    robot, stand = make(encoder_offset=0.1 * ONE), go2.keys.poses.stand
    robot.write(JointCommand(stand, ZERO, ZERO, 150 * ONE, 3 * ONE, 20 * ONE))
    reading = [robot.step() for _ in range(100)][-1]
    assert reading.joint_positions == approx(stand, abs=0.01)
    assert robot.joint_positions == approx(stand - 0.1, abs=0.01)


def test_the_accelerometer_reads_g_when_held_and_nothing_in_flight(make):
    assert make().step().imu.linear_acceleration == approx([0, 0, 9.81])
    thrown = make(fixed_base=False)
    thrown.engine.push(np.array([0.0, 0.0, 2.0]))
    assert thrown.step().imu.linear_acceleration == approx([0, 0, 2 / 0.005], abs=0.01)
    assert thrown.step().imu.linear_acceleration == approx([0, 0, 0], abs=0.01)
