"""`sim2real robot init`, on the shipped URDF spoilt in the ways that real ones are."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
from pytest import approx

from drafts import assert_stands
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.robot.drafting.draft import draft_robot
from sim2real.robot.profile import Profile

PYBULLET_DATA = Path(pybullet_data.getDataPath())


def test_the_go2s_draft_is_close_to_its_own_profile(draft, go2):
    profile, _ = draft()
    assert (profile.name, profile.joints, profile.feet) == ("go2", go2.joints, go2.feet)
    for mine, theirs in zip(profile.description.bodies, go2.description.bodies, strict=True):
        assert mine.inertia.tensor == approx(theirs.inertia.tensor)
        assert mine.inertia.centre == approx(theirs.inertia.centre)
        poses = [sorted(s.pose.round(6).tolist() for s in b.shapes) for b in (mine, theirs)]
        assert poses[0] == poses[1]
    assert profile.allowed.upper.tolist() == go2.allowed.upper.tolist()
    assert profile.keys.poses.stand == approx(go2.keys.poses.stand, abs=0.06)
    assert profile.keys.poses.rest == approx(go2.keys.poses.rest, abs=0.06)
    assert (profile.keys.feet.radius, profile.keys.fall_height) == (0.022, 0.13)


def test_guesses_scale_with_the_robot(draft):
    def times(factor):
        def scaled(match):
            return f'{match[1]}="{" ".join(str(factor * float(v)) for v in match[2].split())}"'

        return scaled

    small, _ = draft()
    large, _ = draft(
        (r'(origin xyz|size|radius|length)="(.*?)"', times(2)),
        (r'(mass value)="(.*?)"', times(8)),
        (r'(i[xyz]{2})="(.*?)"', times(32)),
        (r'(effort)="(.*?)"', times(16)),
        (r'(velocity)="(.*?)"', times(2**-0.5)),
    )
    assert large.keys.standing.kp == approx(16 * small.keys.standing.kp, rel=0.05)
    assert large.keys.actuators.armature == approx(32 * small.keys.actuators.armature, rel=0.05)
    assert large.keys.field.payload == approx((0, 32))
    assert large.keys.limits.goal[0] == approx(2**0.5 * 1.2, rel=0.05)
    assert_stands(large)


WORLD = """<link name="world"/><joint name="mount" type="{}"><parent link="world"/>
<child link="base"/><origin xyz="0 0 1"/></joint></robot>"""
EXTRA = """<link name="lidar"/><joint name="spin" type="{}"><parent link="base"/>
<child link="lidar"/></joint></robot>"""
SPOILT = {
    "a fixed world": ([("</robot>", WORLD.format("fixed"))], "Removed the root link 'world'"),
    "a floating world": ([("</robot>", WORLD.format("floating"))], "Removed the root link"),
    "a loose sensor": ([("</robot>", EXTRA.format("planar"))], "more than one axis: spin"),
    "no masses": ([("<inertial>.*?</inertial>", "")], "No mass is given"),
    "no inertias": ([("<inertia .*?/>", "")], "no inertia is given"),
    "an impossible inertia": ([('izz="0.11281"', 'izz="0.5"')], "can have: base"),
    "continuous joints": ([("revolute", "continuous")], "Guessed limits.lower"),
    "no limits": ([("<limit .*?/>", "")], "Guessed limits.torque"),
    "placeholder limits": ([('effort=".*?"', 'effort="1000"')], "placeholder"),
    "only visuals": ([("<collision>.*?</collision>", "")], "visual ones collide"),
    "no shapes": ([(r"<(collision|visual)>.*?</\1>", "")], "No sphere marks the foot"),
    "no foot links": (
        [(r'<joint name=".._foot_joint".*?</link>', "")],
        "added: FL_calf_tip, FR_calf_tip",
    ),
    "lost meshes": (
        [("<box .*?/>", '<mesh filename="package://gone/part.stl"/>')],
        "Dropped the collision meshes that are not found",
    ),
    "meaningless names": ([("foot", "d"), ("calf", "c"), ("thigh", "b"), ("hip", "a")], "Guessed"),
    "awkward names": ([("FL_", "f: [é]&#10;#"), ("RR_", "{0}*'")], "Guessed"),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_a_spoilt_urdf_gives_a_robot_that_stands_and_a_note(draft, fault):
    changes, note = SPOILT[fault]
    profile, notes = draft(*changes)
    assert note in notes
    assert (len(profile.joints), len(profile.feet)) == (12, 4)
    assert profile.keys.poses.stand[:3] == approx([0, 0.75, -1.5], abs=0.12)
    assert (profile.allowed.torque < 50).all()
    assert_stands(profile)


def test_meshes_become_primitives_and_a_shin_is_kept_off_the_ground(draft, tmp_path):
    corners = itertools.product((-500, 500), repeat=3)
    (tmp_path / "cube.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in corners))
    mesh = '<mesh filename="package://dog/cube.obj" scale="{}"/>'.format
    profile, notes = draft(
        ('<box size="0.376 0.16 0.114"/>', mesh("376e-6 160e-6 114e-6")),
        ('<box size="0.02 0.02 0.19"/>', mesh("4e-5 4e-5 28e-5")),
        ('<sphere radius="0.022"/>', mesh("5e-5 5e-5 5e-5")),
    )
    assert ("box", (0.376, 0.16, 0.114)) in [
        (s.kind, s.size) for s in profile.description.shapes("base")
    ]
    assert [(s.kind, s.size) for s in profile.description.shapes("FL_foot")] == [
        ("sphere", (0.025,))
    ]
    assert "Cut back" in notes and not re.search(
        r"(?s)<collision>(?:(?!</coll).)*<mesh", profile.urdf_text
    )
    assert_stands(profile)


def test_the_imu_is_taken_from_its_link(draft):
    imu = """<link name="imu_link"/><joint name="i" type="fixed"><parent link="base"/>
    <child link="imu_link"/><origin xyz="0.1 0 0.02" rpy="3 0.2 -1"/></joint></robot>"""
    mount = draft(("</robot>", imu))[0].keys.imu
    assert (mount.position, mount.rpy) == ((0.1, 0, 0.02), (3, 0.2, -1))
    assert "IMU is put at the base's origin" in draft()[1]


def test_a_sprawling_hexapod_stands(tmp_path):
    def segment(name, parent, origin, axis, length):
        return f"""<joint name="{name}" type="continuous"><parent link="{parent}"/>
        <child link="{name}"/><origin {origin}/><axis xyz="{axis}"/></joint>
        <link name="{name}"><collision><origin xyz="{length / 2} 0 0"/>
        <geometry><box size="{length} 0.02 0.02"/></geometry></collision></link>"""

    text = """<link name="body">
    <collision><geometry><box size=".2 .2 .04"/></geometry></collision></link>"""
    for n, yaw in enumerate(np.radians(np.arange(30, 360, 60))):
        mount = f'xyz="{0.1 * np.cos(yaw)} {0.1 * np.sin(yaw)} 0" rpy="0 0 {yaw}"'
        text += segment(f"coxa{n}", "body", mount, "0 0 1", 0.04)
        text += segment(f"femur{n}", f"coxa{n}", 'xyz="0.04 0 0"', "0 1 0", 0.08)
        text += segment(f"tibia{n}", f"femur{n}", 'xyz="0.08 0 0"', "0 1 0", 0.15)
    (tmp_path / "bug.urdf").write_text(f"<robot>{text}</robot>")
    profile = draft_robot(tmp_path / "bug.urdf").profile
    assert len(profile.feet) == 6
    assert_stands(profile)


@pytest.mark.parametrize(
    ("file", "mass", "foot"),
    [
        ("a1/a1.urdf", 12.458, "FR_toe"),
        ("aliengo/aliengo.urdf", 20.638, "FR_toe"),
        ("laikago/laikago_toes.urdf", 25.567, "toeFR"),  # whose y is up
        ("mini_cheetah/mini_cheetah.urdf", 8.852, "toe_fr"),
    ],
)
def test_other_makers_quadrupeds_stand(file, mass, foot):
    profile = draft_robot(PYBULLET_DATA / file).profile
    assert (profile.description.mass, profile.feet[0]) == (approx(mass), foot)
    assert_stands(profile)


def test_unitrees_own_go2_stands(shared):
    profile = draft_robot(shared / "go2" / "go2_description.urdf").profile
    assert (profile.name, profile.keys.imu.position) == ("go2", (-0.02557, 0, 0.04232))
    assert_stands(profile)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("racecar/racecar.urdf", "neither a legged robot nor"),
        ("cube.urdf", "neither a legged robot nor"),
        ("quadruped/minitaur.urdf", "no pose within the joint limits"),
        ("nothing.urdf", "does not exist"),
    ],
)
def test_what_cannot_walk_is_refused_and_nothing_is_written(tmp_path, capsys, file, cause):
    assert main(["robot", "init", str(PYBULLET_DATA / file), "-o", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


XACRO = [
    ('<robot name="go2">', '<robot name="go2" xmlns:xacro="http://www.ros.org/wiki/xacro">'),
    ('<link name="base">', '<xacro:property name="m" value="4"/><link name="base">'),
    ("7.279", "${2 * m}"),
]


def test_xacro_is_expanded_and_its_complaint_passed_on(draft):
    assert draft(*XACRO)[0].description.bodies[0].inertia.mass == 8
    with pytest.raises(Refusal, match=r"xacro cannot expand.*'m' is not defined"):
        draft(*XACRO[::2])


def test_xacro_inside_a_plain_urdf_is_expanded_only_with_trust(go2, tmp_path, capsys):
    source = tmp_path / "dog.urdf"
    source.write_text(go2.urdf_text.replace("7.279", "${2 * 4}"))
    command = ["robot", "init", str(source), "-o", str(tmp_path / "out")]
    assert main(command) == 2
    assert "add --trust" in capsys.readouterr().err and not (tmp_path / "out").exists()
    with pytest.raises(Refusal, match="xacro, which is code"):
        draft_robot(source)
    assert main([*command, "--trust"]) == 0
    assert "--trust" not in capsys.readouterr().err


def test_the_command_writes_beside_its_input_and_overwrites_nothing(
    go2, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("dog.urdf").write_text(go2.urdf_text.replace('"go2"', '"dog"'))
    assert main(["robot", "init", "dog.urdf", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["profile"], result["urdf"]) == ("dog.yaml", "dog.clean.urdf")
    assert Profile.load("dog.yaml").joints == go2.joints
    Path("dog.yaml").write_text("my edits")
    Path("cat.urdf").write_text("my other robot")
    before = {path: path.read_text() for path in Path().iterdir()}
    for more in ([], ["-o", "cat.yaml"], ["--name", "../up"], ["-o", "new.urdf"]):
        assert main(["robot", "init", "dog.urdf", *more]) == 2
    assert {path: path.read_text() for path in Path().iterdir()} == before
    assert before[Path("dog.urdf")] == go2.urdf_text.replace('"go2"', '"dog"')
    assert main(["robot", "init", "dog.urdf", "-o", "robots", "--name", "007"]) == 0
    assert Profile.load("robots/007.yaml").name == "007"
