"""Drafting from xacro as vendors ship it, with no ROS workspace."""

import json
import re

import pytest
from pytest import approx

from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.robot.drafting.draft import draft_robot

ROBOT = (
    '<robot name="rex_description" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'.format
)
BOX = """<link name="{0}"><inertial><mass value="{1}"/></inertial></link>
<joint name="{0}" type="fixed"><parent link="{2}"/><child link="{0}"/></joint>""".format


@pytest.fixture
def package(go2, tmp_path, monkeypatch):
    """Writes a robot's top file into a repository, whose folders are not named as its packages."""
    for variable in ("AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"):
        monkeypatch.delenv(variable, raising=False)
    files = {
        ".git/HEAD": "",
        "robots/dog/package.xml": "<package><name>dog_description</name></package>",
        "robots/dog/urdf/body.xacro": ROBOT(
            re.search(r"(?s)<link.*(?=</robot>)", go2.urdf_text)[0]
        ),
        "parts/extras/package.xml": "<package><name>payloads</name></package>",
        "parts/extras/box.xacro": ROBOT(
            f'<xacro:macro name="cargo" params="kg">{BOX("cargo", "${kg}", "base")}</xacro:macro>'
        ),
    }
    for name, text in files.items():
        (path := tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def write(text):
        body = '<xacro:include filename="$(find dog_description)/urdf/body.xacro"/>'
        (path := tmp_path / "clone/robots/dog/urdf/robot.xacro").write_text(ROBOT(body + text))
        return path

    return write


CARGO = '<xacro:include filename="$(find payloads)/box.xacro"/><xacro:cargo kg="$(arg load)"/>'


def test_packages_are_found_and_arguments_given(package, go2, tmp_path, capsys):
    secret = '<xacro:arg name="password" default="123456"/>'
    switch = f'<xacro:if value="$(arg DEBUG)">{BOX("rig", 50, "base")}</xacro:if>'
    source = package(f'<xacro:arg name="load" default="1"/>{secret}{CARGO}{switch}')
    command = ["robot", "init", str(source), "--trust", "--json", "-o", str(tmp_path / "out")]
    assert main([*command, "--arg", "load:=2.5"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["name"], result["mass"]) == ("rex", approx(go2.description.mass + 2.5))
    assert "are load:=2.5, password, DEBUG:=false" in result["notes"][0]


def test_what_absent_packages_hold_is_left_out_and_marked_unless_it_is_a_plugin(package, go2):
    plugins = """<xacro:include filename="$(find dog_gazebo)/plugins.xacro"/><xacro:gazebo_imu/>
    <gazebo><parameters>${xacro.load_yaml('$(find controllers)/a.yaml')}</parameters></gazebo>"""
    draft = draft_robot(package(plugins), trust=lambda: None)
    assert "dog_gazebo/plugins.xacro" in draft.notes[1] and "lacks" not in draft.profile.yaml_text
    camera = f"""<xacro:include filename="$(find optics)/camera.xacro"/>
    <xacro:camera parent="base"><origin/></xacro:camera>{BOX("hood", 1, "camera_link")}"""
    profile = draft_robot(package(camera), trust=lambda: None).profile
    assert "# GUESS: it lacks hood, optics/camera.xacro, camera." in profile.yaml_text
    assert profile.description.mass == approx(go2.description.mass)


def test_the_dialect_from_before_noetic_is_read(package, go2):
    old = f"""<include filename="urdf/sizes.xacro"/>
    <macro name="cargo" params="">{BOX("cargo", "${kg}", "base")}</macro><cargo/>"""
    source = package(old)
    source.with_name("sizes.xacro").write_text(ROBOT('<property name="kg" value="3"/>'))
    profile = draft_robot(source, trust=lambda: None).profile
    assert profile.description.mass == approx(go2.description.mass + 3)


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (CARGO, {}, "needs the argument 'load'.*--arg load:=VALUE"),
        (CARGO, {"load": "1", "lod": "2"}, "no argument 'lod'. Did you mean 'load'"),
        ("<xacro:typo/>", {}, "unknown macro name: xacro:typo"),
        (
            f'<xacro:include filename="$(find sizes)/all.xacro"/>{BOX("a", "${kg}", "base")}',
            {},
            "'kg' is not defined.*put sizes beside",
        ),
    ],
    ids=["no default", "a misspelt argument", "an unknown macro", "a needed package"],
)
def test_refusals(package, text, arguments, cause):
    with pytest.raises(Refusal, match=cause):
        draft_robot(package(text), arguments=arguments, trust=lambda: None)
