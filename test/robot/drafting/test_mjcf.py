"""Drafting from MJCF, judged against MuJoCo's own simulation of the file."""

import mujoco
import numpy as np
import pytest
import trimesh
from pytest import approx

from drafts import assert_stands
from sim2real.errors import Refusal
from sim2real.robot.drafting.draft import draft_robot
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.mjcf_source import read_mjcf
from sim2real.robot.urdf import assemble

LEG = """
<body name="{0}_hip" pos="{1} {2} 0">
  <joint name="{0}_roll" axis="1 0 0" range="-40 40"/><geom size="0.03" mass="0.5"/>
  <body name="{0}_thigh">
    <joint name="{0}_pitch" range="-90 120"/><geom class="bone" mass="0.8"/>
    <body name="{0}_shin" pos="0 0 -0.2">
      <joint name="{0}_knee" class="knee"/><geom class="bone" mass="0.2"/>
      <geom size="0.025" pos="0 0 -0.2" mass="0.05"/>
</body></body></body>"""
MOTORS = """<motor joint="{0}_roll" gear="10" ctrlrange="-2 2"/>
<position joint="{0}_pitch" kp="50" ctrlrange="-1 1" forcerange="-25 25"/>
<motor joint="{0}_knee" ctrlrange="-99 99"/>"""
CORNERS = [("FL", 0.2, 0.1), ("FR", 0.2, -0.1), ("RL", -0.2, 0.1), ("RR", -0.2, -0.1)]
DOG = f"""<mujoco model="rex">
<compiler meshdir="assets"/><include file="parts/defaults.xml"/>
<asset><mesh file="shell.stl" scale="2 1 1"/><mesh file="lost.obj"/>
  <texture name="fur" type="2d" file="lost.png"/><material name="fur" texture="fur" rgba="1 0 0 1"/>
</asset>
<worldbody><geom name="floor" type="plane" size="1 1 1"/>
  <body name="ball" pos="1 0 1"><freejoint/><geom size="0.1"/></body>
  <body name="trunk" pos="3 2 0.5"><freejoint/>
    <inertial pos="0 0 0" mass="6" diaginertia="0.02 0.08 0.09"/>
    <geom type="mesh" mesh="shell" material="fur" pos="0 0 0.01"/>
    <geom type="mesh" mesh="lost" contype="0" conaffinity="0"/>
    <site name="imu_spare"/><site name="chip" pos="0.1 0 0.02" euler="0 0 90"/>
    {"".join(LEG.format(*corner) for corner in CORNERS)}
</body></worldbody>
<actuator>{"".join(MOTORS.format(name) for name, *_ in CORNERS)}</actuator>
<sensor><gyro site="chip"/></sensor>
<keyframe><key name="home" qpos="1 0 1 1 0 0 0  0 0 0.3 1 0 0 0 {"0.1 0.7 -1.3 " * 4}"/></keyframe>
</mujoco>"""
DEFAULTS = """<mujoco><default><joint axis="0 1 0" armature="0.012" frictionloss="0.15"/>
<default class="knee"><joint range="-155 -20" damping="0.3" actuatorfrcrange="-35 35"/></default>
<default class="bone"><geom type="capsule" size="0.012" fromto="0 0 0 0 0 -0.17"/></default>
</default></mujoco>"""


@pytest.fixture
def dog(tmp_path):
    for folder in ("parts", "assets"):
        (tmp_path / folder).mkdir()
    (tmp_path / "parts/defaults.xml").write_text(DEFAULTS)
    shell = trimesh.creation.box((0.2, 0.12, 0.08)).apply_translation((0.01, 0, 0))
    shell.export(tmp_path / "assets/shell.stl")
    (tmp_path / "dog.xml").write_text(DOG)
    return tmp_path / "dog.xml"


def test_the_profile_has_what_the_file_gives_and_marks_only_the_rest(dog):
    profile = draft_robot(dog).profile
    keys = profile.keys
    assert (profile.name, profile.joints[:4]) == (
        "rex",
        ("FL_roll", "FL_pitch", "FL_knee", "FR_roll"),
    )
    assert profile.description.mass == approx(6 + 4 * 1.55)
    assert profile.allowed.torque.tolist() == [20, 25, 35] * 4
    assert profile.allowed.lower[:3] == approx(np.radians([-40, -90, -155]))
    assert keys.actuators.armature.tolist() == [0.012] * 12
    assert keys.actuators.dry_friction.tolist() == [0.15] * 12
    assert keys.actuators.damping[2::3].tolist() == [0.3] * 4
    assert "# GUESS: damping, where the description has none" in profile.yaml_text
    assert keys.poses.stand.tolist() == [0.1, 0.7, -1.3] * 4
    assert "GUESS: in stand" not in profile.yaml_text
    assert (keys.imu.position, keys.imu.rpy) == ((0.1, 0, 0.02), (0, 0, 1.5708))
    assert keys.feet.radius == 0.025
    (shell,) = profile.description.shapes("trunk")
    assert (shell.size, shell.pose[:3, 3]) == (approx((0.4, 0.12, 0.08)), approx([0.02, 0, 0.01]))


def test_it_stands_although_a_mesh_and_a_texture_are_missing(dog, monkeypatch):
    dog.write_text(DOG.replace("0.1 0.7 -1.3", "0 0.7 -1.4"), encoding="utf-16")
    monkeypatch.chdir(dog.parent)
    before = set(dog.parent.iterdir())
    draft = draft_robot(dog.rename(dog.with_suffix(".mjcf")).relative_to(dog.parent))
    assert len(set(dog.parent.iterdir())) == len(before)
    assert "not found: lost.obj" in " ".join(draft.notes)
    assert list(draft.meshes) == ["rex_meshes/0_shell.stl"]
    assert 'rgba="1 0 0 1"' in draft.profile.urdf_text
    assert_stands(draft.profile)


def test_a_scene_is_named_after_the_robot_that_it_includes(dog):
    scene = dog.with_name("scene_flat.xml")
    scene.write_text('<mujoco model="scene"><include file="dog.xml"/></mujoco>')
    assert draft_robot(scene).profile.name == "dog"


def test_mass_that_only_a_missing_mesh_could_give_is_a_marked_guess(dog):
    dog.write_text(DOG.replace('<geom size="0.03" mass="0.5"/>', '<geom type="mesh" mesh="lost"/>'))
    assert (
        "GUESS: the mass of missing meshes is not in FL_hip" in draft_robot(dog).profile.yaml_text
    )


@pytest.mark.parametrize("seed", range(8))
def test_any_tree_moves_and_weighs_as_in_mujoco(tmp_path, seed):
    """With several joints on a body or none, anchors off its origin, and a `ref`."""
    random = np.random.default_rng(seed)

    def numbers(count):
        return " ".join(map(str, random.uniform(-1, 1, count)))

    def body(depth):
        joints = "".join(
            f'<joint type="{kind}" pos="{numbers(3)}" axis="{numbers(3)}" ref="{numbers(1)}"/>'
            for kind in random.choice(["hinge", "slide"], random.integers(depth == 3, 3))
        )
        geom = f'<geom type="capsule" size="0.1" fromto="{numbers(6)}"/>'
        inside = "".join(body(depth - 1) for _ in range(random.integers(1, 3) if depth else 0))
        return f'<body pos="{numbers(3)}" quat="{numbers(4)}">{joints}{geom}{inside}</body>'

    tree = f'<body><freejoint/><geom size="1"/>{body(3)}</body>'
    text = f'<mujoco><compiler angle="radian"/><worldbody>{tree}</worldbody></mujoco>'
    root = read_mjcf(tmp_path / "tree.xml", text, tmp_path, Given(), [])
    description, model = assemble(root), mujoco.MjModel.from_xml_string(text)
    names = [joint.get("name") for joint in root.findall("joint") if joint.get("type") != "fixed"]
    data = mujoco.MjData(model)
    data.qpos[7:] = random.uniform(-1, 1, len(names))
    mujoco.mj_forward(model, data)
    poses = description.poses(dict(zip(names, data.qpos[7:], strict=True)))
    parts = [b.inertia.moved(pose) for b, pose in zip(description.bodies, poses, strict=True)]
    whole = sum(parts[1:], parts[0])
    assert (whole.mass, whole.centre) == (
        approx(model.body_mass.sum()),
        approx(data.subtree_com[1]),
    )
    assert whole.tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)] == approx(data.crb[1, :6], abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("parts/defaults.xml", "gone.xml", "MuJoCo cannot load .*gone.xml"),
        (
            "<sensor>",
            '<equality><connect body1="FL_shin" body2="trunk" anchor="0 0 0"/></equality><sensor>',
            "ties 'FL_shin' to 'trunk', and a closed linkage",
        ),
        (DOG, "<mujoco/>", "has no joints"),
    ],
    ids=["a lost include", "a loop", "nothing"],
)
def test_refusals(dog, old, new, cause):
    dog.write_text(DOG.replace(old, new))
    with pytest.raises(Refusal, match=cause):
        draft_robot(dog)


def test_unitrees_go2w(shared):
    profile = draft_robot(shared / "robots/go2w/go2w.xml").profile
    assert (profile.name, profile.wheels.sum(), profile.keys.feet.radius) == ("go2w", 4, 0.086)
    assert profile.allowed.torque[:4].tolist() == [23.7, 23.7, 45.43, 15]
    assert_stands(profile)
