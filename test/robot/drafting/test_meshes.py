import itertools
import struct

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from sim2real.robot.drafting.fitting import fit_primitive
from sim2real.robot.drafting.meshes import UnusableMesh, locate_mesh, read_vertices

TRIANGLE = [[1, 2, 3], [4, 5, 6], [7, 8, -9]]
# In centimetres: doubled, turned a quarter about z, and moved. Its material is missing, and no
# triangle uses its last vertex.
COLLADA = b"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
<asset><unit meter="0.01"/></asset>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="a">100 0 100 250 -150 250 400 -300 -500 9 9 9</float_array>
    <technique_common><accessor source="#a" stride="3">
      <param name="X"/><param name="Y"/><param name="Z"/></accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <triangles><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node>
  <matrix>1 0 0 100 0 1 0 0 0 0 1 0 0 0 0 1</matrix>
  <node><translate>0 0 100</translate><rotate>0 0 1 90</rotate><scale>2 2 2</scale>
    <instance_geometry url="#g"><bind_material><technique_common>
      <instance_material symbol="m" target="#lost"/>
    </technique_common></bind_material></instance_geometry></node>
</node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""
FILES = {
    "binary.STL": b"solid".ljust(80) + struct.pack("<I12fH", 1, 0, 0, 1, *np.ravel(TRIANGLE), 0),
    "text.stl": b"solid Fu\xdf\r\nfacet normal 0 0 1\r\nouter loop\r\nvertex 1 2 3\r\n"
    b" vertex 4 5 6\r\n vertex 7 8 -9e0\r\nendloop\r\nendfacet\r\nendsolid",
    "a.obj": b"# Fu\xdf\nmtllib a.mtl\nv 1 2 3\nvn 0 0 1\nv 4 5 6 0.5 0.5 0.5\nv 7 8 -9\nf 1 2 3",
    "a.dae": COLLADA,
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_vertices_and_a_cut_file_is_damaged(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_vertices(tmp_path / name) == approx(np.array(TRIANGLE), rel=1e-5)  # in float32
    (tmp_path / name).write_bytes(FILES[name][:-20])
    with pytest.raises(UnusableMesh, match="damaged"):
        read_vertices(tmp_path / name)


def test_a_mesh_is_found_beside_the_urdf_or_in_a_sourced_workspace(tmp_path, monkeypatch):
    near, far = tmp_path / "dog-main/meshes/a.stl", tmp_path / "install/share/parts/b.stl"
    for path in (near, far):
        path.parent.mkdir(parents=True)
        path.touch()
    folder = tmp_path / "dog-main/urdf"
    folder.mkdir()
    for uri in ("package://dog/meshes/a.stl", "../meshes/a.stl", "meshes\\a.stl", f"file://{near}"):
        assert locate_mesh(uri, folder).samefile(near)
    with pytest.raises(UnusableMesh, match="not found"):
        locate_mesh("package://parts/b.stl", folder)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert locate_mesh("package://parts/b.stl", folder) == far


def test_a_primitive_is_recognised_however_it_is_turned():
    ring = [(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 36, endpoint=False)]
    ball = np.random.default_rng(0).normal(size=(4000, 3))
    clouds = {
        ("box", 6): np.array(list(itertools.product((0, 1), (0, 2), (0, 3)))),
        ("cylinder", 5 * np.pi): np.array([(x, y, z) for x, y in ring for z in (0, 5)]),
        ("sphere", 4 / 3 * np.pi): ball / np.linalg.norm(ball, axis=1, keepdims=True),
    }
    for (kind, volume), cloud in clouds.items():
        points = Rotation.from_euler("xyz", [0.5, 0.8, -1]).apply(cloud) + np.array([3, 2, 1])
        shape = fit_primitive(points, "link")
        assert (shape.kind, shape.volume) == (kind, approx(volume, rel=0.02))
        for direction in clouds["sphere", 4 / 3 * np.pi][:20]:
            assert shape.reach(direction) == approx((points @ direction).max(), abs=0.02)
