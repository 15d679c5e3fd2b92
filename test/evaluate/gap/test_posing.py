import numpy as np
import pytest

from sim2real import Policy
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.posing import Patches, Stage
from sim2real.policy.camera import shrink
from sim2real.robot.thing import COLOURS
from sim2real.sim.looks import find_look
from sim2real.sim.renderer import find_renderer
from sim2real.sim.tabletop import layout

RED = (200, 20, 20)


def test_the_object_is_the_densest_red_and_a_red_table_is_none():
    frames = np.full((3, 32, 32, 3), 120, np.uint8)
    frames[0, 4:8, 20:28] = frames[0, 30, 1] = frames[1] = RED
    patches = Patches.of(frames, COLOURS["red"])
    assert patches.found.tolist() == [True, False, False]
    assert patches.areas[0] == pytest.approx(32)
    assert patches.places[0] == pytest.approx((24 / 16 - 1, 6 / 16 - 1))


def test_a_cube_is_put_back_where_another_renderer_showed_it(so101):
    contract, pose = Policy.load("so101_pick_place").contract, so101.keys.poses.stand
    renderer = find_renderer("pybullet")(so101, "pick_place")
    renderer.show(find_look("plain", 0))
    cubes = [layout("pick_place", number) for number in range(6)]
    frames = [renderer.render(pose, cube.position, cube.orientation) for cube in cubes]
    renderer.close()
    footage = Footage(
        np.arange(6), np.tile(pose, (6, 1)), shrink(np.array(frames), contract.camera)
    )
    with Stage(contract, so101) as stage:
        found = stage.objects(footage, Patches.of(footage.pixels, COLOURS["red"]))
    errors = np.linalg.norm(found - [cube.position for cube in cubes], axis=1)
    assert errors.max() < 0.04
