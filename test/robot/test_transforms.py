"""A tf tree, against PyBullet's kinematics of the same description."""

from dataclasses import replace
from xml.etree.ElementTree import tostring

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.robot import urdf
from sim2real.robot.frames import FrameNames, add_sensor_links
from sim2real.robot.profile import Profile
from sim2real.robot.transforms import LinkTree, compose, inverse

GRIPPER = """<robot name="r"><link name="palm"/><link name="a"/><link name="b"/><link name="c"/>
<joint name="a" type="prismatic"><parent link="palm"/><child link="a"/><axis xyz="0 2 0"/>
  <origin xyz="1 0 0" rpy="0 0 1.5707963267948966"/></joint>
<joint name="b" type="prismatic"><parent link="palm"/><child link="b"/><axis xyz="0 0 1"/>
  <mimic joint="a" multiplier="-2" offset="0.1"/></joint>
<joint name="c" type="prismatic"><parent link="palm"/><child link="c"/>
  <limit lower="0.3" upper="0.4"/></joint></robot>"""


def described(profile):
    root = urdf.parse_xml(profile.urdf_text)
    add_sensor_links(root, profile)
    return root


@pytest.mark.parametrize("robot", ["go2", "so101"])
def test_every_link_is_where_pybullet_has_it(robot, tmp_path):
    bullet = pytest.importorskip("pybullet_utils.bullet_client").BulletClient()
    profile = Profile.load(robot)
    root, positions = described(profile), profile.sample_poses(1)[0]
    tree = LinkTree(root, profile.joints, "one/")
    by_child = {each.child: each for each in (*tree.fixed, *tree.moving(positions.tolist(), 7))}
    for link in root.findall("link"):
        link[:] = []
    (tmp_path / "robot.urdf").write_text(tostring(root, "unicode"))
    body = bullet.loadURDF(str(tmp_path / "robot.urdf"))
    joints = [bullet.getJointInfo(body, i) for i in range(bullet.getNumJoints(body))]
    for index, name, *_ in joints:
        if name.decode() in profile.joints:
            bullet.resetJointState(body, index, positions[profile.joints.index(name.decode())])
    frames = FrameNames.of(profile, "/one")
    assert {frames.imu, frames.camera} - {""} <= by_child.keys() == tree.links - {frames.base}
    for joint in joints:
        frame, pose = f"one/{joint[12].decode()}", (0, 0, 0, 0, 0, 0, 1)
        while frame != frames.base:
            frame, pose = by_child[frame].parent, compose(by_child[frame].pose, pose)
        position, turn = bullet.getLinkState(body, joint[0], computeForwardKinematics=True)[4:]
        assert pose[:3] == pytest.approx(position, abs=1e-6)
        assert (Rotation.from_quat(turn).inv() * Rotation.from_quat(pose[3:])).magnitude() < 1e-6
        assert compose(inverse(pose), pose) == pytest.approx((0, 0, 0, 0, 0, 0, 1))


def test_a_joint_that_is_not_measured_mimics_or_rests_and_one_that_is_no_number_is_left_out():
    tree = LinkTree(urdf.parse_xml(GRIPPER), ["a"])
    places = [each.pose[:3] for each in tree.moving([0.25], 0)]
    assert np.array(places) == pytest.approx(np.array([[0.75, 0, 0], [0, 0, -0.4], [0.3, 0, 0]]))
    assert not {"a", "b"} & {each.child for each in tree.moving([np.nan], 0)}


@pytest.mark.parametrize(("height", "name"), [(0.04232, "imu"), (0.1, "imu_sensor")])
def test_the_urdf_s_own_imu_link_serves_only_where_the_profile_has_the_imu(go2, height, name):
    own = f"""<link name="imu"/><joint name="imu_joint" type="fixed"><parent link="base"/>
        <child link="imu"/><origin xyz="-0.02557 0 {height}"/></joint></robot>"""
    profile = Profile.parse(go2.yaml_text, go2.urdf_text.replace("</robot>", own), "a profile")
    assert FrameNames.of(profile).imu == name
    place = urdf.assemble(described(profile)).frames[name].pose[:3, 3]
    assert place == pytest.approx([-0.02557, 0, 0.04232])


def test_the_prefix_is_the_namespace_unless_given(go2):
    plain = FrameNames("", "base", "imu", "", "odom", "world")
    assert FrameNames.of(go2, "/") == FrameNames.of(go2, "/dog", prefix="") == plain
    assert FrameNames.of(go2, "/lab/dog").odom == "lab/dog/odom"
    assert FrameNames.of(go2, "/dog", "/a/") == FrameNames.of(go2, prefix="a")
    assert FrameNames.of(go2, "/dog", odom="o") == replace(FrameNames.of(go2, "dog"), odom="o")
