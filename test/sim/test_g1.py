"""The G1's description against Unitree's, and what it is the first to ask of the engines."""

import numpy as np
import pytest

from sim2real import Refusal, resources
from sim2real.robot import urdf
from sim2real.robot.clearance import gaps
from sim2real.robot.inertia import felt_inertia
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.sim import mjcf
from sim2real.sim.engine import bodies_of
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin

ZEROS = np.zeros(29)


def test_its_masses_limits_and_soles_are_unitrees(g1):
    theirs = urdf.parse_urdf(resources.in_package(g1.keys.visuals).read_text(), "Unitree's")
    ours = g1.description
    angles = dict(zip(g1.joints, g1.sample_poses(1)[0], strict=True))
    assert list(theirs.joints) == list(g1.joints)
    for name, joint in theirs.joints.items():
        for key in ("lower", "upper", "effort", "velocity"):
            assert getattr(ours.joints[name], key) == pytest.approx(getattr(joint, key), abs=1e-4)
    whole = []
    for robot in (ours, theirs):
        parts = [b.inertia.moved(p) for b, p in zip(robot.bodies, robot.poses(angles), strict=True)]
        whole.append(sum(parts[1:], parts[0]))
    assert whole[0].mass == pytest.approx(whole[1].mass, abs=0.002)
    assert whole[0].centre == pytest.approx(whole[1].centre, abs=1e-4)
    assert whole[0].tensor == pytest.approx(whole[1].tensor, abs=1e-3)
    points = ours.shapes("left_foot"), theirs.shapes("left_ankle_roll_link")
    assert np.allclose(*([shape.pose[:3, 3] for shape in own] for own in points))


def test_a_payload_is_on_the_torso(g1):
    loaded = bodies_of(g1, Twin.of(g1, {"payload": 4}).parameters)
    added = [
        a.inertia.mass - b.inertia.mass
        for a, b in zip(loaded.bodies, g1.description.bodies, strict=True)
    ]
    assert {b.name: m for b, m in zip(loaded.bodies, added, strict=True) if m} == {
        "torso_link": pytest.approx(4)
    }


def hang(engine, closing, profile, target, kp, kd, seconds):
    robot = closing(SimulatedRobot(engine, profile, nominal(profile), fixed_base=True))
    robot.write(JointCommand(target, ZEROS, ZEROS, kp + ZEROS, kd + ZEROS, profile.allowed.torque))
    for _ in range(round(seconds * 200)):
        robot.step()
    return robot


def test_its_legs_do_not_pass_through_each_other(engine, closing, g1):
    crossed = g1.keys.poses.stand.copy()
    crossed[[1, 7]] = -0.2, 0.2  # The feet would be 3 cm past each other.
    robot = hang(engine, closing, g1, crossed, 100, 8, 0.8)
    left, right = g1.legs.motion(robot.joint_positions).positions[:, 1]
    assert 0.06 < left - right < 0.09  # A foot is 7.2 cm wide.
    assert np.abs(robot.joint_positions - crossed)[12:].max() < 0.05


def test_much_damping_on_a_light_wrist_is_steady_and_as_slow_as_it_should_be(engine, closing, g1):
    """Unitree's own gains. The wrist is then a spring and a damper, with kd ÷ kp of 0.25 s."""
    target = g1.keys.poses.stand + 0.1 * (np.array(g1.joints) == "left_wrist_roll_joint")
    robot = hang(engine, closing, g1, target, 40, 10, 0.25)
    wrist, drag = g1.joints.index("left_wrist_roll_joint"), 0.1 / 40
    assert robot.joint_positions[wrist] == pytest.approx((0.1 - drag) * (1 - np.exp(-1)), abs=0.005)
    assert np.abs(robot.joint_velocities[wrist - 1 : wrist + 3]).max() < 0.4


def test_whole_arms_with_that_damping_do_not_ring(engine, closing, g1):
    arms = np.arange(29) >= 15
    robot = hang(engine, closing, g1, g1.keys.poses.stand + 0.3 * arms, 40, 10, 1.2)
    assert np.abs(robot.joint_velocities[arms]).max() < 0.1


def test_it_reports_no_foot_force(engine, closing, g1):
    assert closing(SimulatedRobot(engine, g1, nominal(g1))).step().foot_forces is None


def test_the_felt_inertia_is_mujocos(g1):
    mujoco = pytest.importorskip("mujoco")
    model = mjcf.build_model(g1, nominal(g1), 0.002)
    data, matrix = mujoco.MjData(model), np.zeros((35, 35))
    data.qpos[7:] = g1.keys.poses.stand
    mujoco.mj_forward(model, data)
    mujoco.mj_fullM(model, data, matrix)
    theirs = 1 / np.linalg.inv(matrix).diagonal()[6:]
    assert felt_inertia(g1, g1.keys.actuators.armature) == pytest.approx(theirs, rel=1e-3)


def test_an_ankle_has_its_whole_range_and_links_that_would_jam_are_refused(g1):
    for pitch in (-0.87, 0.52):
        angles = dict(zip(g1.joints, g1.keys.poses.stand, strict=True))
        angles["left_ankle_pitch_joint"] = pitch
        assert gaps(g1.description, [angles], g1.self_colliding).min() > 0
    text = g1.yaml_text.replace("[torso_link,", '[torso_link, "*_wrist_pitch_link",')
    with pytest.raises(Refusal, match=r"'left_elbow_link' and 'left_wrist_pitch_link' overlap"):
        Profile.parse(text, g1.urdf_text, "mine")
    with pytest.raises(Refusal, match=r"no link 'torso'.*torso_link"):
        Profile.parse(g1.yaml_text.replace("[torso_link,", "[torso,"), g1.urdf_text, "mine")
