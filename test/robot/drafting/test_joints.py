"""Which joints a draft keeps, and what it takes them for."""

import json
import re

import numpy as np
import pybullet_data
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from drafts import assert_stands
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.robot.drafting.draft import draft_robot
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot

STOPS = 'lower="-1.5" upper="1.5"'


def part(name, parent, xyz, axis="0 1 0", kind="revolute", limit=STOPS, mass=0.3, shape=""):
    """A link and its joint, which have the same name."""
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>
    <origin xyz="{xyz}"/><axis xyz="{axis}"/><limit effort="60" velocity="20" {limit}/></joint>
    <link name="{name}"><inertial><mass value="{mass}"/>
    <inertia ixx="{mass / 300}" iyy="{mass / 300}" izz="{mass / 300}"/></inertial>{shape}</link>"""


def solid(geometry, origin=""):
    return f"<collision><origin {origin}/><geometry><{geometry}/></geometry></collision>"


ARM = (
    part("shoulder", "base", "0 0 0.1")
    + part("elbow", "shoulder", "0 0 0.15", limit='lower="0.5" upper="2"')
    + part("jaw", "elbow", "0.1 0 0", kind="prismatic", limit='lower="0" upper="0.04"', mass=0.05)
)


def test_an_arm_and_its_slide_are_kept_in_the_files_order(draft, go2):
    profile, _ = draft(("</robot>", f"{ARM}</robot>"))
    assert profile.joints == (*go2.joints, "shoulder", "elbow", "jaw")
    assert profile.slides.tolist() == [False] * 14 + [True]
    assert profile.keys.poses.stand[12:] == approx([0, 0.6, 0.002])  # clear of their stops
    assert profile.allowed.upper[14] == 0.04
    assert_stands(profile)
    first, _ = draft((r'(<link name="base">)', rf"{ARM}\1"))
    assert first.joints == ("shoulder", "elbow", "jaw", *go2.joints)


def test_welded_joints_keep_their_mass_and_stay_within_their_stops(draft, go2):
    profile, notes = draft(("</robot>", f"{ARM}</robot>"), weld=["elbow", "ja?"])
    assert profile.joints == (*go2.joints, "shoulder") and "elbow, jaw" in notes
    assert profile.description.mass == approx(go2.description.mass + 0.65)
    jaw = profile.description.frames["jaw"].pose[:3, 3]
    assert jaw == approx([0.1 * np.cos(0.5), 0, 0.15 - 0.1 * np.sin(0.5)])
    with pytest.raises(Refusal, match=r"'elbw' matches no moving joint\. Did you mean 'elbow'"):
        draft(("</robot>", f"{ARM}</robot>"), weld=["elbw"])


def wheels(name="foot", kind="continuous", limit="", tyre=True):
    """Changes that put a wheel of 9 cm on each shin, with its tyre 3 cm to the left."""
    cylinder = solid('cylinder radius="0.09" length="0.04"', 'xyz="0 0.03 0" rpy="1.5708 0 0"')
    wheel = part(rf"\1_{name}", r"\1_calf", "0 0 -0.22", "0 1 0", kind, limit, 0.8, cylinder * tyre)
    return r'<joint name="(..)_foot_joint".*?</link>', wheel


@pytest.mark.parametrize(
    "change",
    [
        wheels(),
        wheels("end", "revolute", 'lower="-999" upper="999"'),
        wheels("wheel", "revolute", 'lower="-3.14" upper="3.14"'),
    ],
    ids=["continuous", "placeholder stops", "by name"],
)
def test_wheels_roll_without_end(draft, change):
    profile, _ = draft(change)
    assert profile.wheels.tolist() == [False, False, False, True] * 4
    assert np.isinf(profile.allowed.upper[profile.wheels]).all()
    assert profile.keys.feet.radius == 0.09
    (tyre,) = profile.description.shapes(profile.feet[0])
    assert (tyre.kind, tyre.size) == ("cylinder", (0.09, 0.04))
    assert profile.description.frames[profile.feet[0]].pose[:3, 3] == approx([0, 0.03, 0])
    keys, zero = profile.keys, np.zeros(16)
    robot = SimulatedRobot(find_engine("mujoco"), profile, nominal(profile))
    for step in range(700):
        target = keys.poses.rest + min(step / 200, 1) * (keys.poses.stand - keys.poses.rest)
        gains, speed = (keys.standing.kp, keys.standing.kd), 8.0 * profile.wheels * (step > 200)
        robot.write(JointCommand(target, speed, zero, *gains, profile.allowed.torque))
        angles = robot.step().joint_positions[profile.wheels]
    assert (angles > 4 * np.pi).all()
    assert robot.truth.position[0] == approx(0.09 * angles.mean(), rel=0.1)


def test_a_wheel_whose_shape_is_lost_has_a_guessed_radius(draft):
    profile, _ = draft(wheels(tyre=False))
    assert profile.wheels.sum() == 4 and "feet:  # GUESS" in profile.yaml_text
    assert "feet:  # GUESS" not in draft(wheels())[0].yaml_text


def humanoid():
    text = part("waist", "pelvis", "0 0 0.15", "0 0 1", mass=5)
    for side, y in (("left", 0.09), ("right", -0.09)):
        sole = solid('box size="0.2 0.08 0.02"', 'xyz="0.04 0 -0.04"')
        text += part(f"{side}_hip_yaw", "pelvis", f"0 {y} -0.05", "0 0 1")
        text += part(f"{side}_hip_roll", f"{side}_hip_yaw", "0 0 0", "1 0 0")
        text += part(f"{side}_hip_pitch", f"{side}_hip_roll", "0 0 0", mass=1)
        text += part(f"{side}_knee", f"{side}_hip_pitch", "0 0 -0.25", mass=1)
        text += part(f"{side}_ankle_pitch", f"{side}_knee", "0 0 -0.25")
        text += part(f"{side}_ankle_roll", f"{side}_ankle_pitch", "0 0 0", "1 0 0", shape=sole)
        text += part(f"{side}_shoulder", "waist", f"0 {2 * y} 0.1")
        text += part(f"{side}_elbow", f"{side}_shoulder", "0 0 -0.2")
    return f'<link name="pelvis"><inertial><mass value="3"/></inertial></link>{text}'


def test_a_humanoid_stands_with_its_weight_over_its_soles(tmp_path):
    (tmp_path / "man.urdf").write_text(f"<robot>{humanoid()}</robot>")
    profile = draft_robot(tmp_path / "man.urdf").profile
    assert profile.joints == tuple(re.findall(r'<joint name="(\w+)"', humanoid()))
    assert (profile.feet, profile.keys.feet.radius) == (
        ("left_ankle_roll", "right_ankle_roll"),
        0.05,
    )
    stand = dict(zip(profile.joints, profile.keys.poses.stand, strict=True))
    assert stand["left_knee"] > 0.3  # as a person's bends
    pairs = zip(profile.description.bodies, profile.description.poses(stand), strict=True)
    moment = sum(body.inertia.mass * pose[0, 3] for body, pose in pairs)
    ankle = profile.legs.motion(profile.keys.poses.stand).positions[0, 0]
    assert moment / profile.description.mass == approx(ankle + 0.04, abs=0.005)
    assert_stands(profile)


@pytest.mark.parametrize("legged", ["quadruped", "humanoid"])
def test_a_base_that_is_turned_any_way_gets_an_upright_root(go2, tmp_path, legged):
    body, base = (humanoid(), "pelvis")
    if legged == "quadruped":
        body, base = re.search(r"(?s)<link.*(?=</robot>)", go2.urdf_text)[0], "base"
    (file := tmp_path / "a.urdf").write_text(f"<robot>{body}</robot>")
    plain = draft_robot(file).profile
    for turn in ([90, 0, 0], [0, 0, 90], [0, 0, 180], [-90, 0, 90]):
        rpy = " ".join(map(str, np.radians(turn)))
        mount = f'<parent link="cad"/><child link="{base}"/><origin rpy="{rpy}"/>'
        root = f'<link name="cad"/><joint name="m" type="fixed">{mount}</joint>'
        file.write_text(f"<robot>{root}{body}</robot>")
        profile = draft_robot(file).profile
        frames = profile.description.frames
        assert frames[base].pose == approx(np.eye(4), abs=1e-9), turn
        expected = Rotation.from_euler("xyz", turn, degrees=True).inv().as_matrix()
        assert frames["cad"].pose[:3, :3] == approx(expected, abs=1e-9)
        assert profile.keys.poses.stand == approx(plain.keys.poses.stand)


def test_a_spine_is_kept_straight(draft):
    spine = part("spine", "base", "0 0 0", "1 0 0")
    profile, _ = draft(
        (r'(<joint name="R._hip_joint".*?<parent link=)"base"', r'\1"spine"'),
        ("</robot>", f"{spine}</robot>"),
    )
    assert (len(profile.feet), profile.joints[-1], profile.keys.poses.rest[-1]) == (4, "spine", 0)
    assert_stands(profile)


def test_an_arm_is_bolted_down_and_holds(tmp_path, capsys):
    source = f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf"
    assert main(["robot", "init", source, "-o", str(tmp_path), "--weld", "*finger*", "--json"]) == 0
    profile = Profile.load(json.loads(capsys.readouterr().out)["profile"])
    assert (profile.name, len(profile.joints)) == ("panda", 7)
    assert (profile.fixed_base, profile.safe_state) == (True, "hold")
    keys, zero = profile.keys, np.zeros(7)
    target = np.array([0, 0.5, 0, -1.5, 0, 1.5, 0])
    robot = SimulatedRobot(find_engine("mujoco"), profile, nominal(profile))
    for share in np.minimum(np.arange(500) / 300, 1):
        pose = keys.poses.rest + share * (target - keys.poses.rest)
        gains = keys.standing.kp, keys.standing.kd
        robot.write(JointCommand(pose, zero, zero, *gains, profile.allowed.torque))
        reading = robot.step()
    assert reading.joint_positions == approx(target, abs=0.1)


def test_unitrees_g1_stands(shared):
    folder = shared / "published/unitree_rl_gym/resources/robots/g1_description"
    profile = draft_robot(folder / "g1_12dof.urdf").profile
    assert (profile.name, profile.joints[0]) == ("g1_12dof", "left_hip_pitch_joint")
    assert profile.keys.imu.position == (0.04525, 0, -0.08339)  # in the pelvis
    assert_stands(profile)
