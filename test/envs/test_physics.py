from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.envs.physics import BatchPhysics
from sim2real.robot.state import JointCommand
from sim2real.sim import parameters, terrain
from sim2real.sim.mujoco_engine import MuJoCoEngine
from sim2real.sim.simulated_robot import SimulatedRobot


def physics_of(task, robots, substeps, **options):
    """A batch of exactly these robots, standing in the default pose."""
    values = {name: np.array([getattr(r, name) for r in robots]) for name in parameters.DRAWN}
    drawn, count = replace(robots[0], **values), len(robots)
    physics = BatchPhysics(
        task.profile, task.contract, task.ranges, drawn, np.random.default_rng(0), **options
    )
    physics.set_substeps(substeps)
    physics.assign(np.arange(count), drawn, np.zeros(count, bool))
    physics.place(np.arange(count), np.tile(task.contract.default_pose, (count, 1)))
    return physics


def test_a_field_robot_moves_as_it_does_in_the_deployment_simulator(make_task):
    task = make_task(policy={"kp": 60, "kd": 2})
    pose, zeros = task.contract.default_pose, np.zeros(12)
    own = parameters.field(task.profile, 0, parameters.TUNING)
    physics = physics_of(task, [own], substeps=8)
    robot = SimulatedRobot(MuJoCoEngine, task.profile, own)
    rest = task.profile.keys.poses.rest
    ours, theirs = [], []
    for step in range(-100, 100):
        target = pose + np.tile([0, 0.15, -0.3], 4) * np.sin(0.12 * max(step, 0))
        rising = rest + (target - rest) * min(1, (step + 100) / 50)
        robot.write(JointCommand(rising, zeros, zeros, zeros + 60, zeros + 2, zeros + 100))
        for _ in range(4):
            robot.step()
        physics.step(target[None])
        ours.append(physics.truth().joint_positions[0])
        theirs.append(robot.joint_positions)
    ours, theirs = np.array(ours[150:]), np.array(theirs[150:])
    assert np.ptp(theirs[:, 2]) > 0.4
    # One robot stood up and the other was put down, so their feet stand a little apart.
    assert np.abs((ours - ours.mean(0)) - (theirs - theirs.mean(0))).max() < 0.015
    assert np.abs(ours - theirs).max() < 0.06


def test_a_delay_holds_a_target_back_by_whole_and_part_steps(make_task):
    task = make_task()
    nominal = parameters.nominal(task.profile)
    delays = [0.0, 0.002, 0.005, 0.02, 0.03, 0.03]
    physics = physics_of(task, [replace(nominal, delay=np.array(d)) for d in delays], substeps=4)
    targets = np.tile(task.contract.default_pose, (6, 1))
    targets[:5, 2] -= 0.3  # The last robot is left alone, for comparison.
    moved = []
    for _ in range(2):
        physics.step(targets)
        knees = physics.truth().joint_positions[:, 2]
        moved.append(knees[5] - knees[:5])
    assert moved[0][0] > moved[0][1] > moved[0][2] > 0.01
    assert moved[0][3:] == pytest.approx([0, 0], abs=1e-9)
    assert moved[1][3] > moved[1][4] > 0.01


def test_the_torque_cap_and_strength_scale_what_the_motors_deliver(make_task):
    task = make_task(policy={"period": 0.005})
    nominal = parameters.nominal(task.profile)
    physics = physics_of(task, [nominal, nominal, replace(nominal, strength=np.full(12, 0.8))], 1)
    physics.power[1] = 0.5
    physics.step(np.tile(task.contract.default_pose + 2, (3, 1)))
    refused, squared = physics.refused_torque, physics.squared_torque
    assert np.sqrt(squared[:, 0]) == pytest.approx([23.7, 11.85, 18.96])
    assert refused[:, 0] == pytest.approx([70 - 23.7, 70 - 11.85, 70 - 23.7])


def test_light_joints_get_the_finer_steps_that_keep_them_stable(make_task):
    task = make_task()
    assert physics_of(task, [parameters.nominal(task.profile)], substeps=2).substeps == 2
    task = make_task(randomization={"ranges": {"armature": 0}})
    light = replace(parameters.nominal(task.profile), armature=np.zeros(12))
    physics = physics_of(task, [light], substeps=2)
    assert physics.substeps == 4
    for _ in range(50):
        physics.step(task.contract.default_pose[None])
    assert np.abs(physics.truth().joint_velocities).max() < 0.5


def test_a_robot_with_every_flaw_moves_as_it_does_in_the_deployment_simulator(make_task):
    task = make_task(policy={"kp": 60, "kd": 2})
    pose, zeros, nominal = (
        task.contract.default_pose,
        np.zeros(12),
        parameters.nominal(task.profile),
    )
    flaws = {"link_mass": 1.3, "link_inertia": 1.5, "gravity": 11, "contact_time": 0.012}
    flaws |= {"joint_stiffness": 8, "kp_factor": 0.7, "kd_factor": 0.8, "backlash": 0.05}
    own = replace(nominal, **{n: getattr(nominal, n) * 0 + value for n, value in flaws.items()})
    physics = physics_of(task, [own, nominal], substeps=8)
    robot = SimulatedRobot(MuJoCoEngine, task.profile, own, pose=pose)
    ours, theirs = [], []
    for step in range(100):
        target = pose + np.tile([0, 0.15, -0.3], 4) * np.sin(0.12 * step)
        robot.write(JointCommand(target, zeros, zeros, zeros + 60, zeros + 2, zeros + 100))
        for _ in range(4):
            robot.step()
        physics.step(np.array([target, target]))
        ours.append(physics.truth().joint_positions)
        theirs.append(robot.joint_positions)
    flawed, sound = np.abs(np.array(ours) - np.array(theirs)[:, None])[25:].max(axis=(0, 2))
    assert flawed < 0.01 and sound > 0.1


@pytest.mark.parametrize(("kind", "size", "x"), [(3, 0.08, 1.35), (2, 0.2, 1.6), (1, 0.05, 3)])
def test_feet_come_to_rest_on_the_terrain(make_task, kind, size, x):
    task = make_task(policy={"kp": 60, "kd": 2})
    physics = physics_of(task, [parameters.nominal(task.profile)], substeps=4, uneven=True)
    physics.ground.kind[:], physics.ground.size[:] = kind, size
    pose = task.contract.default_pose[None]
    tilted = Rotation.from_euler("y", -0.2 if kind > 1 else 0).as_quat()[None]
    physics.place(np.arange(1), pose, tilted, np.array([[x, 0.1]]))
    for _ in range(75):
        physics.step(pose)
    feet = physics.truth().feet[0]
    above = feet[:, 2] - terrain.height(kind, size, 0, feet[:, 0], feet[:, 1])
    assert np.abs(np.sort(above)[:3]).max() < 0.02  # Its weight presses the feet in by about 1 cm.
    if kind == 3:  # The rear feet are on the second step, and the front ones on the third.
        assert np.sort(feet[:, 2]) == pytest.approx([0.16, 0.16, 0.24, 0.24], abs=0.02)


def test_a_foot_that_has_sunk_in_at_a_seam_comes_back_up(make_task):
    task = make_task()
    physics = physics_of(task, [parameters.nominal(task.profile)], substeps=4, uneven=True)
    pose, seam = task.contract.default_pose[None], 0.15 - task.gait.stance[0, :2]
    physics.place(np.arange(1), pose, None, np.array([[*seam, task.gait.height - 0.04]]))
    for _ in range(20):
        physics.step(pose)
    assert physics.truth().foot_heights.min() > -0.02
