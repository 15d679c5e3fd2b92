"""Whole runs of a rover and a lift, and what refuses them."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from arm_rig import drifter
from sim2real.errors import Refusal
from sim2real.hardware.feetech.checks import require_servos
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.policy.plausible import require_plausible
from sim2real.runtime.excitation import excitation_for
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import field, nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from small_robots import ROVER, ROVER_URDF, WHEEL, driver, lift, rover


def sit(loop):
    loop.monitor.sit(loop.now)
    while loop.monitor.mode.moving:
        loop.step()
    assert loop.monitor.fault is None


def test_a_rover_whose_angles_wrap_stands_up_and_sits_down_where_it_is():
    profile = rover()
    with closing(SimulatedRobot(find_engine("pybullet"), profile, field(profile, 0))) as robot:
        loop = ControlLoop(robot, driver(profile))

        def wrapped(reading):
            q = reading.joint_positions
            return replace(reading, joint_positions=np.where(profile.wheels, (q + 3) % math.tau, q))

        loop.spoil = wrapped
        assert loop.start()
        assert abs(robot.truth.position[0]) < 0.05  # The arms swing forward by 0.04 m.
        for _ in range(300):
            loop.step((0.8, 0, 0))
        assert loop.estimate.linear_velocity == approx([0.8, 0, 0], abs=0.05)
        driven = robot.truth.position[0]
        sit(loop)
        assert 0 < robot.truth.position[0] - driven < 0.25  # Braking at 4 m/s² takes 0.08 m.
        assert np.abs(robot.joint_velocities[profile.wheels]).max() < 1


def test_a_lift_stands_up_is_stopped_short_of_its_ends_and_sits_down():
    profile = lift()
    policy = drifter(profile, [0.004, 0, 0.0006], kp=profile.servo.kp, kd=profile.servo.kd)
    with closing(SimulatedRobot(find_engine("pybullet"), profile, nominal(profile))) as robot:
        loop, sag = ControlLoop(robot, policy), 1.5 * 9.81 / 4000
        assert loop.start()
        assert robot.joint_positions[::2] == approx([0.2 - sag, 0.02], abs=5e-4)
        for _ in range(170):
            loop.step()
        assert robot.joint_positions[::2] == approx([0.294 - sag, 0.0392], abs=5e-4)
        sit(loop)
        assert robot.joint_positions[::2] == approx([0.05 - sag, 0.002], abs=5e-4)


def test_an_excitation_sweeps_a_wheels_velocity_and_a_slide_by_millimetres():
    profile = rover()
    excitation, q = excitation_for(profile), profile.keys.poses.stand
    excitation.set_armed(True)
    excitation.stand()
    excitation.start()
    tables = []
    for _ in range(500):
        command = excitation.step(q, np.zeros(8))
        q = command.position
        tables.append(command.table())
    position, velocity, _, kp, *_ = np.moveaxis(tables, 1, 0)
    assert np.abs(velocity).max(axis=0) == approx([0] * 4 + [0.2 * 40] * 4, abs=0.1)
    assert not kp[:, WHEEL].any()
    assert 0.01 < np.abs(position[:, 0] - 0.1).max() <= 0.4 * 0.07


def test_a_contracts_values_for_a_slide_are_judged_in_metres():
    profile = lift()
    contract = drifter(profile, [0, 0, 0], default_pose=[0.2, 0, 0.4]).contract
    with pytest.raises(Refusal, match=r"default_pose of 'finger' is 0\.4, .* to 0\.046 m"):
        require_plausible(contract, profile, "my.onnx")


def test_drivers_refuse_joints_that_they_cannot_drive():
    with pytest.raises(Refusal, match="'rover' has wheels, and the go2 backend"):
        Go2Codec(rover())
    with pytest.raises(Refusal, match="no arm of position servos that turn"):
        require_servos(lift())


def test_training_refuses_them(tmp_path):
    pytest.importorskip("mujoco")
    from sim2real.learn.recipe import Recipe

    (tmp_path / "rover.yaml").write_text(ROVER, "utf-8")
    (tmp_path / "rover.urdf").write_text(ROVER_URDF, "utf-8")
    with pytest.raises(Refusal, match="'left_strut' is a wheel or a slide"):
        Recipe.load("go2_walk", tmp_path / "rover.yaml")
