import numpy as np
import pytest

from sim2real.evaluate.fingerprint import fingerprint
from sim2real.robot.profile import Profile
from sim2real.robot.visuals import meshes_of, viewable_urdf

trimesh = pytest.importorskip("trimesh")
LENDER = """<robot name="other"><material name="red"><color rgba="1 0 0 1"/></material>
<link name="FL_foot"><visual><origin xyz="0 0 0.1"/><material name="red"/>
<geometry><mesh filename="cube.stl" scale="0.02 -0.04 0.06"/></geometry></visual></link></robot>"""


@pytest.fixture
def dressed(go2, tmp_path):
    trimesh.creation.box().export(tmp_path / "cube.stl")
    (tmp_path / "other.urdf").write_text(LENDER)
    (tmp_path / "my.yaml").write_text(go2.yaml_text.replace(go2.keys.visuals, "other.urdf"))
    return Profile.load(tmp_path / "my.yaml")


def test_a_borrowed_mesh_is_scaled_placed_and_coloured_and_costs_no_pass(dressed, go2, tmp_path):
    (red,) = (
        m
        for m in meshes_of(dressed)[go2.description.frames["FL_foot"].body]
        if m.colour == (255, 0, 0)
    )
    assert red.vertices.mean(axis=0) == pytest.approx([0, 0, 0.1 - 0.213])
    assert trimesh.Trimesh(red.vertices, red.faces).volume == pytest.approx(0.02 * 0.04 * 0.06)
    assert f'filename="file://{tmp_path}/cube.stl"' in viewable_urdf(dressed)
    assert fingerprint(dressed) == fingerprint(go2)


def test_a_body_whose_mesh_is_gone_shows_its_collision_shapes(dressed, tmp_path):
    (tmp_path / "cube.stl").unlink()
    body = dressed.description.frames["FL_foot"].body
    (grey,) = meshes_of(dressed)[body]
    assert grey.vertices[:, 2].min() == pytest.approx(-0.213 - dressed.keys.feet.radius, abs=1e-3)
    (tmp_path / "other.urdf").unlink()
    assert "<mesh" not in viewable_urdf(dressed)


def test_the_arms_meshes_lie_where_its_links_are(so101):
    poses = so101.description.poses(dict(zip(so101.joints, so101.keys.poses.stand, strict=True)))
    points = [
        m.placed(pose).vertices
        for own, pose in zip(meshes_of(so101), poses, strict=True)
        for m in own
    ]
    hand = so101.hand.position(so101.keys.poses.stand)
    assert np.linalg.norm(np.concatenate(points) - hand, axis=1).min() < 0.02
    assert 10_000 < sum(map(len, points)) < 200_000
