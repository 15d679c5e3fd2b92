import math

import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.sim.terrain import KINDS, Terrain, height, tops

TERRAINS = [Terrain.parse(text, seed=3) for text in ("rough:0.05", "slope:45", "steps:0.08")]


def test_steps_go_up_five_risers_and_down_again_in_both_directions():
    risers = np.array([0, 0, 0, 1, 2, 3, 4, 5, 5, 5, 4, 3, 2, 1, 0, 0, 0])
    for shift in (0, -4.8, 4.8):
        x = shift + 0.3 * np.arange(17) + 0.14
        assert Terrain("steps", 0.08).height(x, 1.0) == approx(0.08 * risers)


def test_a_slope_is_continuous_and_has_its_angle():
    x = np.linspace(-0.75, 5.25, 601)
    run = np.interp(x, [0.75, 2.55, 3.45, 5.25], [0, 1.8, 1.8, 0])
    slope = Terrain.parse("slope:15")
    assert slope.height(x, 0) == approx(run * math.tan(math.radians(15)))
    assert slope.far_edge == approx(5.25)


def test_rough_ground_is_uniform_uncorrelated_and_level_at_the_origin():
    ix, iy, rough = np.arange(-50, 50)[:, None], np.arange(3, 103), KINDS.index("rough")
    first, gradients = tops(rough, 0.05, 0, ix, iy)
    assert np.quantile(first, [0, 0.25, 0.5, 1]) == approx([0, 0.0125, 0.025, 0.05], abs=0.001)
    for other in (np.roll(first, 1, 0), np.roll(first, 1, 1), tops(rough, 0.05, 1, ix, iy)[0]):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.04
    assert not gradients.any()
    pad = np.linspace(-0.74, 0.74, 9)
    assert not height(rough, 0.05, 7, pad[:, None], pad).any()


def test_a_batch_of_different_grounds_is_each_alone():
    random = np.random.default_rng(0)
    kind, seed = random.integers(0, 4, (20, 1)), random.integers(0, 2**31, (20, 1))
    size, (x, y) = random.uniform(0, 0.3, (20, 1)), random.uniform(-1e3, 1e3, (2, 20, 5))
    batch = height(kind, size, seed, x, y)
    assert batch.min() >= 0
    for r, c in np.ndindex(batch.shape):
        assert batch[r, c] == approx(height(kind[r, 0], size[r, 0], seed[r, 0], x[r, c], y[r, c]))


@pytest.mark.parametrize("terrain", TERRAINS, ids=str)
def test_the_boxes_fill_what_is_under_the_height_and_nothing_else(terrain):
    x, y, share = np.random.default_rng(1).uniform((-8, -11, 0), (19, 11, 1), (1500, 3)).T
    top = terrain.height(x, y)

    def solid(z):
        points = np.stack([x, y, z], axis=1)
        inside = z <= 0
        for box in terrain.shapes():
            local = (points - box.pose[:3, 3]) @ box.pose[:3, :3]
            inside |= (np.abs(local) <= box.extents / 2).all(axis=1)
        return inside

    assert np.count_nonzero(top) > 100 and not top[np.abs(y) > 10.1].any()
    assert solid(top - 1e-5).all() and solid(share * top).all()
    assert not solid(top + 1e-5).any()
    assert [terrain.clearance(*point, 2.0) for point in zip(x, y, strict=True)] == approx(2 - top)


def test_a_terrain_reads_back_from_its_text():
    for text in ("flat", "rough:0.05", "slope:15", "steps:0.08"):
        assert str(Terrain.parse(text)) == text
    assert Terrain.parse(" steps : 8e-2\r\n") == Terrain("steps", 0.08)
    assert Terrain.parse("flat").shapes() == Terrain.parse("steps:0").shapes() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step:0.08", "Did you mean 'steps'"),
        ("steps", "needs a size"),
        ("steps:8cm", "needs a size"),
        ("steps:8", "up to 'steps:0.5', not 'steps:8'"),
        ("slope:-5", "up to 'slope:45', not 'slope:-5'"),
        ("rough:nan", "not 'rough:nan'"),
        ("flat:1", "up to 'flat'"),
    ],
)
def test_a_bad_terrain_is_refused(text, message):
    with pytest.raises(Refusal, match=message):
        Terrain.parse(text)
