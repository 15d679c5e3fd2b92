"""What every engine must do alike, against figures worked out by hand or published by Unitree."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.sim.engine import Scene
from sim2real.sim.parameters import TUNING, field, nominal
from sim2real.sim.simulated_robot import SimulatedRobot

G, DT = 9.81, 0.0025

# Each arm has 1 kg at 0.3 m. The profile lists them in another order than the URDF.
ARM = """
<joint name="{name}" type="revolute"><parent link="base"/><child link="{name}"/>
  <origin xyz="0 {y} 0"/><axis xyz="{axis}"/><limit lower="-3" upper="3" effort="9" velocity="30"/>
</joint>
<link name="{name}">
  <inertial><origin xyz="{at}"/><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01"/></inertial>
  <collision><origin xyz="{at}"/><geometry><sphere radius="0.02"/></geometry></collision>
</link>"""
RIG_URDF = f"""<robot name="rig">
<link name="base"><inertial><mass value="5"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
{ARM.format(name="swinging", y=0, axis="0 1 0", at="0 0 -0.3")}
{ARM.format(name="damped", y=1, axis="0 0 1", at="0.3 0 0")}
{ARM.format(name="rubbing", y=2, axis="0 0 1", at="0.3 0 0")}
{ARM.format(name="stuck", y=3, axis="0 0 1", at="0.3 0 0")}
</robot>"""
RIG = """
name: rig
urdf: rig.urdf
joints: [rubbing, swinging, stuck, damped]
poses: {stand: 0, rest: 0}
standing: {kp: 1, kd: 1}
feet: {links: [swinging], radius: 0.02}
actuators:
  armature: {"*": 0, swinging: 0.05}
  damping: {"*": 0, damped: 0.4}
  dry_friction: {"*": 0, rubbing: 0.3, stuck: 0.3}
limits: {kp: 9, kd: 9, target_rate: 9, brake_kp: 9, brake_kd: 9, goal: [1, 1, 1]}
safe_state: {kd: 1}
fall_height: 0
"""
RUBBING, SWINGING, STUCK, DAMPED = range(4)
ARM_INERTIA = 0.01 + 0.3**2


@pytest.fixture(scope="module")
def rig():
    return Profile.parse(RIG, RIG_URDF, "rig")


@pytest.fixture(scope="module")
def swung(engine, rig):
    """(steps, 2, joints) positions and velocities over 1.5 s of constant torques."""
    scene = Scene(rig, nominal(rig), DT, np.array([0, 0.1, 0, 0]), 1.0, fixed_base=True)
    sim, states = engine(scene), []
    for _ in range(600):
        sim.step(np.array([0.5, 0, 0.2, 0.4]))
        states.append(sim.joints())
    sim.close()
    return np.array(states)


def hold(sim, pose, seconds, kp=150):
    """Returns the mean foot forces of the second half, in which the robot still rocks a little."""
    forces = []
    for _ in range(round(seconds / DT)):
        positions, velocities = sim.joints()
        sim.step(kp * (pose - positions) - 4 * velocities)
        forces.append(sim.foot_forces())
    return np.mean(forces[len(forces) // 2 :], axis=0)


def test_a_pendulum_swings_with_its_armature(swung):
    angle = swung[:, 0, SWINGING]
    crossings = np.flatnonzero(np.diff(np.sign(angle)))
    half_period = np.pi * np.sqrt((ARM_INERTIA + 0.05) / (G * 0.3))
    assert (crossings[1] - crossings[0]) * DT == approx(half_period, rel=0.01)
    assert angle.min() == approx(-0.1, rel=0.01)


def test_damping_brings_a_driven_joint_to_its_terminal_speed(swung):
    time = DT * np.arange(1, 601)
    assert swung[:, 1, DAMPED] == approx(1 - np.exp(-0.4 * time / ARM_INERTIA), abs=0.005)


def test_dry_friction_takes_a_constant_torque_from_a_moving_joint(swung):
    gained = swung[599, 1, RUBBING] - swung[199, 1, RUBBING]
    assert gained == approx((0.5 - 0.3) / ARM_INERTIA, rel=0.01)


def test_dry_friction_holds_against_a_smaller_torque(swung):
    # Free, it would turn 2.25 rad. MuJoCo's friction is soft, and creeps.
    assert abs(swung[-1, 0, STUCK]) < 0.01


def test_a_robot_starts_as_the_scene_says_and_falls_freely(start, go2):
    pose = go2.keys.poses.stand + np.linspace(-0.2, 0.2, 12)
    sim = start(go2, pose, height=5)
    assert sim.joints()[0] == approx(pose)
    assert sim.base().position == approx([0, 0, 5], abs=1e-6)
    assert sim.base().orientation == approx([0, 0, 0, 1], abs=1e-6)
    for _ in range(200):
        sim.step(np.zeros(12))
    assert sim.base().linear_velocity == approx([0, 0, -G * 0.5], abs=1e-3)
    assert sim.base().position == approx([0, 0, 5 - G * 0.5**2 / 2], abs=0.01)
    assert sim.joints()[0] == approx(pose, abs=1e-4)
    assert sim.foot_forces() == approx(np.zeros(4), abs=0.01)


def test_pushes_add_their_velocity_once_to_the_whole_robot(start, go2):
    sim = start(go2, height=5)
    sim.step(np.zeros(12))
    sim.push(np.array([0.5, 0.0, 1.0]))
    sim.push(np.array([0.1, -0.3, 0.0]))
    assert sim.base().linear_velocity == approx([0.6, -0.3, 1 - G * DT], abs=1e-3)
    for _ in range(39):
        sim.step(np.zeros(12))
    assert sim.base().linear_velocity == approx([0.6, -0.3, 1 - G * 0.1], abs=1e-3)
    assert sim.base().angular_velocity == approx(np.zeros(3), abs=1e-3)
    assert sim.joints()[1] == approx(np.zeros(12), abs=1e-3)


def test_the_stops_are_unitrees_and_a_fixed_base_stays(start, go2, unitree):
    sim = start(go2, height=1.5, fixed_base=True, damping=np.full(12, 0.5))
    for key, sign in (("lower", -1), ("upper", 1)):
        sim.push(np.ones(3))
        for _ in range(450):
            sim.step(np.full(12, sign * 4.0))
        assert sim.joints()[0] == approx(unitree.limits(go2.joints, key), abs=0.02)
    assert sim.base().position == approx([0, 0, 1.5], abs=1e-6)
    assert sim.base().linear_velocity == approx(np.zeros(3), abs=1e-6)


def test_peak_torque_and_top_speed_are_unitrees(engine, closing, go2, unitree):
    robot = closing(SimulatedRobot(engine, go2, nominal(go2), period=DT, fixed_base=True))
    zero, lots = np.zeros(12), np.full(12, 1000.0)
    robot.write(JointCommand(zero, zero, lots, zero, zero, lots))
    assert robot.step().joint_efforts == approx(unitree.limits(go2.joints, "effort"))
    fading = np.zeros(12, dtype=bool)
    for _ in range(20):
        share = robot.joint_velocities / unitree.limits(go2.joints, "velocity")
        left = np.clip((1 - share) / 0.55, 0, 1)
        assert robot.step().joint_efforts == approx(left * unitree.limits(go2.joints, "effort"))
        fading |= left < 1
    assert fading.all()


def test_mass_and_foot_positions_are_unitrees(start, go2, unitree):
    """Leaning shows x and y: only in the right places are four feet grounded and in balance."""
    sim = start(go2, damping=np.full(12, 1.0))
    for shorter in ([0, 0, 0, 0], [0.25, 0.25, 0, 0], [0.15, 0, 0.15, 0]):
        target = go2.keys.poses.stand + np.outer(shorter, [0, 1, -2]).ravel()
        for pose in np.linspace(sim.joints()[0], target, 40):
            hold(sim, pose, 0.01, kp=300)
        forces, base = hold(sim, target, 0.9, kp=300), sim.base()
        angles = dict(zip(go2.joints, sim.joints()[0], strict=True))
        turn = Rotation.from_quat(base.orientation)
        feet = turn.apply([unitree.position(foot, angles) for foot in go2.feet]) + base.position
        centre = turn.apply(unitree.centre_of_mass(angles)) + base.position
        assert forces.sum() == approx(unitree.mass * G, rel=0.01)
        assert np.ptp(feet[:, 2]) < 0.004
        assert feet[:, 2].mean() == approx(0.022, abs=0.007)  # MuJoCo's ground gives by 5 mm.
        assert np.average(feet[:, :2], axis=0, weights=forces) == approx(centre[:2], abs=0.003)
        assert turn.magnitude() > 0.1 or not any(shorter)


def test_a_payload_weighs_on_the_feet_that_it_is_shifted_to(start, go2):
    loads = []
    for shift in ([0.0, 0.0, 0.0], [0.04, 0.02, 0.0]):
        sim = start(go2, payload=4.0, com_shift=shift)
        loads.append(hold(sim, go2.keys.poses.stand, 1.0, kp=300))
        assert loads[-1].sum() == approx((16.087 + 4) * G, rel=0.005)
    front_left, front_right, rear_left, rear_right = loads[1] - loads[0]
    weight = (7.279 + 4) * G
    pitch = 0.1934 * (front_left + front_right - rear_left - rear_right)
    roll = 0.142 * (front_left + rear_left - front_right - rear_right)
    assert (pitch, roll) == approx((0.04 * weight, 0.02 * weight), rel=0.15)


def test_a_belly_on_the_ground_is_no_foot_force(start, go2):
    legs_up = np.tile([0, 3.0, -1.0], 4)
    sim = start(go2, legs_up, height=0.11)
    hold(sim, legs_up, 0.6, kp=30)
    assert sim.base().position[2] > 0.04
    assert sim.foot_forces() == approx(np.zeros(4), abs=0.01)


@pytest.mark.parametrize("friction", [0.15, 0.4])
def test_a_sliding_robot_is_braked_by_the_grounds_friction(start, go2, friction):
    sim = start(go2, ground_friction=friction)
    hold(sim, go2.keys.poses.stand, 0.3, kp=300)
    before = sim.base().position[0]
    sim.push(np.array([0.8 * friction * G, 0.0, 0.0]))  # enough for 0.8 s
    hold(sim, go2.keys.poses.stand, 1.0, kp=300)
    assert sim.base().position[0] - before == approx(friction * G * 0.8**2 / 2, rel=0.05)


def test_a_command_reaches_its_own_joint_after_the_delay(engine, closing, rig):
    late = replace(nominal(rig), delay=np.array(0.02))
    robot = closing(SimulatedRobot(engine, rig, late, fixed_base=True))
    zero, effort = np.zeros(4), np.eye(4)[DAMPED]
    robot.write(JointCommand(zero, zero, effort, zero, zero, np.ones(4)))
    velocities = np.array([robot.step().joint_velocities for _ in range(5)])
    assert velocities[:4] == approx(np.zeros((4, 4)), abs=1e-6)
    assert velocities[4] == approx(effort * 0.005 / ARM_INERTIA, rel=0.03, abs=1e-6)


def test_a_turned_imu_reads_gravity_and_rotation_in_its_own_frame(engine, closing, go2):
    text = go2.yaml_text.replace("rpy: [0, 0, 0]", "rpy: [0.3, -0.5, 1.2]")
    profile, mount = (
        Profile.parse(text, go2.urdf_text, "x"),
        Rotation.from_euler("xyz", [0.3, -0.5, 1.2]),
    )
    robot = closing(SimulatedRobot(engine, profile, nominal(profile)))
    zero, one, poses = np.zeros(12), np.ones(12), profile.keys.poses
    lean = poses.stand + np.outer([0.35, 0.25, 0.1, 0], [0, 1, -2]).ravel()  # front and left down
    samples = []
    for share in np.minimum(np.arange(400) / 200, 1):
        target = poses.rest + share * (lean - poses.rest)
        robot.write(JointCommand(target, zero, zero, 100 * one, 4 * one, 40 * one))
        samples.append(robot.step().imu)
    last = Rotation.from_quat(samples[-1].orientation)
    roll, pitch, _ = (last * mount.inv()).as_euler("xyz")
    assert roll < -0.03 and pitch > 0.1
    force = np.mean([imu.linear_acceleration for imu in samples[-40:]], axis=0)
    assert last.apply(force) == approx([0, 0, G], abs=0.05)
    integrated = Rotation.from_quat(samples[0].orientation)
    for imu in samples[1:]:
        integrated *= Rotation.from_rotvec(imu.angular_velocity * robot.period)
    assert (integrated.inv() * last).magnitude() < 0.005


def test_the_base_moves_at_the_world_velocity_that_it_reports(start, go2):
    sim = start(go2, height=5, com_shift=[0.2, 0.1, 0.1])
    bases = []
    for _ in range(120):
        sim.step(np.tile([1.0, -1.0, 0.0], 4) - 0.3 * sim.joints()[1])
        bases.append(sim.base())
    before, last = bases[-2:]
    assert np.linalg.norm(last.angular_velocity) > 0.3
    assert (last.position - before.position) / DT == approx(last.linear_velocity, abs=0.01)
    turn = Rotation.from_quat(last.orientation) * Rotation.from_quat(before.orientation).inv()
    assert turn.as_rotvec() / DT == approx(last.angular_velocity, abs=0.01)


def test_two_robots_with_one_seed_agree_to_the_bit_side_by_side(engine, closing, go2):
    robots = [closing(SimulatedRobot(engine, go2, field(go2, 0, TUNING), seed=7)) for _ in "ab"]
    zero, one = np.zeros(12), np.ones(12)
    for step in range(100):
        target = go2.keys.poses.stand + 0.3 * np.sin(0.2 * step + np.arange(12))
        readings = []
        for robot in robots:
            robot.write(JointCommand(target, zero, zero, 30 * one, one, 20 * one))
            reading = robot.step()
            readings.append([*reading.joint_positions, *reading.foot_forces, *robot.truth.position])
        assert readings[0] == readings[1]
    robots[0].close()
    robots[0].close()
    assert np.isfinite(robots[1].step().joint_positions).all()
