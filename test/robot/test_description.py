import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from sim2real.robot.description import Inertia, Shape
from sim2real.robot.urdf_elements import rpy


def pose(euler=(0, 0, 0), position=(0, 0, 0)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_euler("xyz", euler).as_matrix(), position
    return result


def test_point_masses_add_up_to_their_inertia_in_any_frame():
    random = np.random.default_rng(0)
    masses, points = random.uniform(0.1, 2, 8), random.normal(size=(8, 3))
    move = pose((0.3, -1, 2), (1, 2, 3))
    total = sum(map(Inertia.point, masses, points), Inertia.point(0, np.zeros(3))).moved(move)
    points = points @ move[:3, :3].T + move[:3, 3]
    second = masses.sum() * np.cov(points.T, aweights=masses, bias=True)
    assert total.centre == approx(np.average(points, axis=0, weights=masses))
    assert total.tensor == approx(np.trace(second) * np.eye(3) - second)


@pytest.mark.parametrize("moments", [(0, 0, 0), (1, 1, 5), (-1, 2, 2), (0, 1, 1)])
def test_an_impossible_inertia_is_mended_and_a_possible_one_is_kept(moments):
    mended = Inertia(2, np.zeros(3), np.diag(moments)).moved(pose((1, 2, 3))).physical()
    small, middle, large = np.linalg.eigvalsh(mended.tensor)
    assert small > 0 and small + middle > large
    assert large == approx(max(moments), rel=0.01, abs=1e-5)
    assert mended.physical() is mended


@pytest.mark.parametrize(
    ("kind", "size", "volume", "moments", "reach"),
    [
        ("box", (1, 2, 3), 6, (13, 10, 5), (1 + 1.5) / 2**0.5),
        ("cylinder", (1, 4), 4 * np.pi, (19, 19, 6), (1 + 2) / 2**0.5),
        ("sphere", (2,), 32 / 3 * np.pi, (19.2,) * 3, 2),
    ],
)
def test_a_shape_has_the_textbook_volume_inertia_and_reach(kind, size, volume, moments, reach):
    shape = Shape(kind, size, pose(), "link")
    assert shape.volume == approx(volume)
    assert shape.solid(12).tensor == approx(np.diag(moments))
    leaning = Shape(kind, size, pose((np.pi / 4, 0, 0), (7, 8, 9)), "link")
    assert leaning.reach(np.array([0, 0, -1])) == approx(reach - 9)


def test_a_payload_changes_the_base_alone(go2):
    loaded = go2.description.loaded(4, np.array([0.01, 0, 0]))
    assert (loaded.mass, go2.description.mass) == approx((20.087, 16.087))
    assert loaded.bodies[0].inertia.centre[0] == approx(0.030153)


def test_a_chain_runs_from_the_base_outwards(go2):
    names = [joint.name for joint in go2.description.chain("RL_foot")]
    assert names == ["RL_hip_joint", "RL_thigh_joint", "RL_calf_joint"]
    assert go2.description.chain("base") == []


@pytest.mark.parametrize("pitch", [0.4, np.pi / 2, -np.pi / 2, 2.5])
def test_a_pose_is_written_as_angles_that_give_it_back(pitch):
    turned = pose((0.7, pitch, -2.1))
    assert pose(rpy(turned)) == approx(turned, abs=1e-12)
