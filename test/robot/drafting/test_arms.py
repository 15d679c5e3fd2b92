"""Makers' arms, against their data sheets."""

import re

import numpy as np
import pytest
from pytest import approx

from sim2real.cli.main import main
from sim2real.resources import in_package, share
from sim2real.robot import urdf
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.runtime.wiring import require_time_to_sit
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot


def hold(robot, target, seconds):
    profile, zero = robot.profile, np.zeros(len(target))
    robot.write(JointCommand(target, zero, zero, profile.servo.kp, zero, profile.allowed.torque))
    for _ in range(round(seconds / robot.period)):
        robot.step()


@pytest.mark.parametrize("name", ["panda", "ur5", "z1", "xarm"])
def test_it_stands_with_its_hand_down_over_the_middle_of_its_area(drafted, name):
    profile = drafted(name)
    hand, area = profile.hand.pose(profile.keys.poses.stand), profile.keys.hand.area
    assert hand[2, 2] < -0.9
    assert hand[:2, 3] == approx(area.middle, abs=0.02)
    assert profile.outline.heights(profile.keys.poses.stand).min() > 0.01
    assert profile.keys.state_rate <= 125  # of a UR of the CB series
    require_time_to_sit(profile)


def test_a_panda_has_one_finger_to_command_and_80_mm_between_the_two(drafted):
    panda = drafted("panda")
    assert panda.joints[7:] == ("panda_finger_joint1",)
    assert [joint.name for joint in panda.description.followers] == ["panda_finger_joint2"]
    assert panda.jaws.widths == approx(2 * panda.jaws.positions, abs=1e-4)
    assert panda.jaws.widths[-1] == approx(0.08, abs=1e-4)
    tcp = panda.description.frames["panda_hand_tcp"].pose
    assert panda.keys.hand.position == approx(tcp[:3, 3], abs=0.002)
    assert panda.allowed.torque[7] == 40  # 20 N at each finger


def test_a_linkage_that_closes_as_its_joint_grows_is_told_so(drafted):
    xarm = drafted("xarm")
    assert (xarm.joints[6:], xarm.hand.opening) == (("drive_joint",), -1)
    assert xarm.jaws.widths[-1] == approx(0.086, abs=0.004)
    assert len(xarm.description.followers) == 5


def test_a_bare_flange_has_its_point_ahead_of_tool0_and_nothing_that_grips(drafted):
    ur5 = drafted("ur5")
    tool = ur5.description.frames["tool0"].pose
    assert ur5.keys.hand.position == approx(tool[:3, 3] + 0.06 * tool[:3, 2], abs=0.006)
    assert (ur5.grips.any(), ur5.jaws) == (False, None)


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
@pytest.mark.parametrize("name", ["panda", "xarm"])
def test_fingers_follow_their_leader_and_a_heavy_arm_does_not_sag(drafted, name, engine):
    profile = drafted(name)
    robot = SimulatedRobot(find_engine(engine), profile, nominal(profile))
    target = profile.keys.poses.stand.copy()
    target[-1] = profile.jaws.position(0.03)
    hold(robot, target, 1.2)
    assert robot.joint_positions[:-1] == approx(target[:-1], abs=1.5e-3)
    assert robot.joint_positions[-1] == approx(target[-1], rel=0.03)
    if engine == "mujoco":
        followers = [robot.engine.data.joint(j.name).qpos[0] for j in profile.description.followers]
    else:
        import pybullet

        body, at = robot.engine.robot, {"physicsClientId": robot.engine.client}
        joints = range(pybullet.getNumJoints(body, **at))
        own = [j for j in joints if pybullet.getJointInfo(body, j, **at)[1].startswith(b"follower")]
        followers = [pybullet.getJointState(body, j, **at)[0] for j in own]
    robot.close()
    ratios = [joint.ratio for joint in profile.description.followers]
    assert followers == approx(np.multiply(ratios, target[-1]), rel=0.04)


def test_a_chain_of_mimics_leads_to_the_motor_and_a_ring_to_nothing():
    def joint(name, leader, more=""):
        tag = f'<mimic joint="{leader}" {more}/>' if leader else ""
        return f'<joint name="{name}" type="revolute">{tag}</joint>'

    joints = [joint("a", ""), joint("b", "a", 'multiplier="2" offset="1"')]
    joints += [joint("c", "b", 'multiplier="-3" offset="0.5"'), joint("x", "y"), joint("y", "x")]
    root = urdf.parse_xml(f"<robot>{''.join(joints)}{joint('z', 'absent')}</robot>")
    assert urdf.mimics(root) == {"b": ("a", 2, 1), "c": ("a", -6, -2.5)}


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_a_profile_may_name_the_maker_s_urdf_with_its_link_world(drafted, tmp_path, engine):
    own = "package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf"
    text = drafted("ur5").yaml_text.replace("urdf: ur5.urdf", f"urdf: {own}")
    (tmp_path / "ur5.yaml").write_text(text)
    profile = Profile.load(tmp_path / "ur5.yaml")
    assert profile.description.bodies[0].name == "world"
    robot = SimulatedRobot(find_engine(engine), profile, nominal(profile))
    hold(robot, profile.keys.poses.stand, 0.2)
    assert robot.joint_positions == approx(profile.keys.poses.stand, abs=1e-3)
    assert robot.photograph().pixels.shape == (96, 96, 3)
    robot.close()


def test_the_manuals_panda_is_written_where_the_manual_looks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = in_package("package://example-robot-data/robots/panda_description/urdf/panda.urdf")
    assert main(["robot", "init", str(source)]) == 0
    assert capsys.readouterr().out.count("It is not called 'panda'") == 1
    page = (share() / "docs/new-robot.md").read_text()
    (named,) = set(re.findall(r"--robot (\S*panda\S*)", page))
    assert Profile.load(named).path == tmp_path / named
