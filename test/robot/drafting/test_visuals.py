"""A draft keeps the robot's name and looks."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.robot.drafting.draft import draft_robot
from sim2real.robot.profile import Profile
from sim2real.robot.visuals import viewable_urdf

FILES = {
    "meshes/shell.obj": "mtllib shell.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n",
    "meshes/shell.mtl": "newmtl a\nmap_Kd ../paint/red.png\nmap_Ks ../secret.txt\n",
    "paint/red.png": "red",
    "secret.txt": "no texture",
    "meshes/hip.stl": "version https://git-lfs.github.com/spec/v1\n",
}
SHELL = """<link name="base"><visual><origin xyz="0 0 0.5"/><material name="red"/>
<geometry><mesh filename="package://dog/meshes/shell.obj" scale="2 2 2"/></geometry></visual>"""


@pytest.fixture
def source(go2, tmp_path):
    text = re.sub(r"(?s)<visual>.*?</visual>", "", go2.urdf_text).replace(
        '<link name="base">', SHELL
    )
    hip = '<visual><geometry><mesh filename="meshes/hip.stl"/></geometry></visual>'
    text = text.replace('<link name="FL_hip">', f'<link name="FL_hip">{hip}')
    red = '<material name="red"><color rgba="1 0 0 1"/></material></robot>'
    for name, content in (FILES | {"dog.urdf": text.replace("</robot>", red)}).items():
        (path := tmp_path / "dog" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    return tmp_path / "dog/dog.urdf"


def test_meshes_and_textures_outlive_their_source_and_a_move(source, tmp_path):
    draft = draft_robot(source, tmp_path / "out")
    draft.write()
    shutil.rmtree(source.parent)
    moved = (tmp_path / "out").rename(tmp_path / "my robots")
    root = ElementTree.parse(moved / "go2.urdf")
    (visual,) = root.findall("link[@name='base']/visual")
    assert visual.find("origin").get("xyz") == "0 0 0.5"
    assert visual.find("material/color").get("rgba") == "1 0 0 1"
    mesh = visual.find("geometry/mesh")
    path = moved / mesh.get("filename")
    assert (path.read_text(), mesh.get("scale")) == (FILES["meshes/shell.obj"], "2 2 2")
    assert (path.parent / "../paint/red.png").read_text() == "red"
    assert not list(moved.rglob("secret.txt"))
    (uri,) = re.findall(r'filename="file://(.*?)"', viewable_urdf(Profile.load(moved / "go2.yaml")))
    assert Path(unquote(uri)) == path
    assert root.find("link[@name='FL_hip']/visual/geometry/cylinder") is not None
    assert any("git lfs pull" in note and "hip.stl" in note for note in draft.notes)


def test_a_folder_of_meshes_is_not_written_into(source, tmp_path):
    (tmp_path / "out/go2_meshes").mkdir(parents=True)
    with pytest.raises(Refusal, match="go2_meshes already exists"):
        draft_robot(source, tmp_path / "out").write()
    assert [path.name for path in (tmp_path / "out").rglob("*")] == ["go2_meshes"]


@pytest.mark.parametrize("has_mesh", [True, False])
def test_a_base_without_a_usable_shape_gets_the_box_of_its_inertia(draft, has_mesh):
    inertia = '<mass value="6"/><inertia ixx="0.025" iyy="0.085" izz="0.1"/>'
    lost = '<collision><geometry><mesh filename="gone.stl"/></geometry></collision>'
    link = f'<link name="base"><inertial>{inertia}</inertial>{lost * has_mesh}</link>'
    (box,) = draft(('<link name="base">.*?</link>', link))[0].description.shapes("base")
    assert box.size == approx((0.4, 0.2, 0.1))


@pytest.mark.parametrize(
    ("declared", "weld", "name"),
    [
        ("Rex Mk 2", [], "Rex_Mk_2"),
        ("rex_description", [], "rex"),
        ("robot", [], "dog"),
        ("go2", [], "go2"),
        ("go2", ["*_hip_joint"], "dog"),  # The Go2's policies would not run on it.
    ],
)
def test_the_name_is_the_descriptions_own_if_it_has_one(draft, declared, weld, name):
    assert draft(('name="go2"', f'name="{declared}"'), weld=weld)[0].name == name
