"""Wheels and slides in each engine, against closed forms, and under the whole control loop."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from sim2real.estimation.estimator import Estimator
from sim2real.robot import rotations
from sim2real.sim.parameters import field, nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from small_robots import CARRIAGE, RADIUS, WHEEL, lift, rolling, rover

ROVER, LIFT = rover(), lift()


def test_a_rover_rolls_smoothly_by_its_wheels_turns_and_the_estimator_knows(engine, closing):
    own = replace(nominal(ROVER), noise=ROVER.keys.field.noise)
    robot = closing(SimulatedRobot(engine, ROVER, own, pose=ROVER.keys.poses.stand))
    estimator, errors, forces = Estimator(ROVER), [], []
    for step in range(400):
        robot.write(rolling(ROVER, min(step / 8, 16)))
        reading = robot.step()
        far = reading.joint_positions + 1e5 * ROVER.wheels
        estimate = estimator.update(replace(reading, joint_positions=far, foot_forces=None))
        true = robot.truth.linear_velocity @ rotations.matrix(robot.truth.orientation)
        errors.append(np.linalg.norm(estimate.linear_velocity - true))
        forces.append(reading.foot_forces.sum())
    assert robot.joint_positions[WHEEL] > 20
    assert robot.truth.position[0] == approx(RADIUS * robot.joint_positions[WHEEL], rel=0.03)
    assert robot.truth.linear_velocity[0] == approx(RADIUS * 16, rel=0.04)
    assert np.quantile(forces[-100:], [0.05, 0.95]) == approx([6 * 9.81] * 2, rel=0.03)
    assert np.max(errors[50:]) < 0.03 and estimate.contacts.all()


def test_a_slide_accelerates_by_newtons_law_and_ends_at_its_stop(engine, start):
    armature = 0.5 * (engine.name != "gazebo")
    losses = {"damping": np.zeros(3), "dry_friction": [0, 5, 5]}
    world = start(LIFT, height=0.01, fixed_base=True, **losses)
    force, speeds = np.array([1.5 * 9.81 + 2, 0, 0]), []
    for _ in range(300):
        world.step(force)
        speeds.append(world.joints()[1][CARRIAGE])
    assert speeds[79] == approx(2 / (1.5 + armature) * 0.2, rel=0.03)
    assert world.joints()[0][CARRIAGE] == approx(0.3, abs=0.002)


def test_one_figure_of_noise_is_in_proportion_on_a_slide_and_no_cable_winds_a_wheel_back():
    pytest.importorskip("mujoco")
    from sim2real.sim.mujoco_engine import MuJoCoEngine

    own = replace(field(ROVER, 0), joint_stiffness=np.full(8, 0.5))
    robot, errors = SimulatedRobot(MuJoCoEngine, ROVER, own, fixed_base=True), []
    robot.write(rolling(ROVER, 16))
    for _ in range(300):
        errors.append(robot.step().joint_positions - robot.joint_positions)
    assert np.std(errors, axis=0) == approx([0.002 * 0.07] * 2 + [0.002] * 6, rel=0.15)
    assert robot.joint_velocities[WHEEL] == approx(16, rel=0.03)
