import contextlib
from dataclasses import replace

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.sim.cubes import cube_at, palm_of
from sim2real.sim.engine import find_engine
from sim2real.sim.layouts import layout_for
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot


def test_the_hand_has_its_makers_mass_and_joints(leap):
    assert leap.description.mass == pytest.approx(0.237 + 3 * 0.129 + 0.122)
    bodies = [body.name for body in leap.description.bodies]
    bent = leap.description.poses({**dict.fromkeys(leap.joints, 0), "index_mcp": np.pi / 2})
    # In the makers' URDF, 89.2 mm lie between the first and the last axis of a finger.
    way = bent[bodies.index("index_tip")][:3, 3] - bent[bodies.index("index_knuckle")][:3, 3]
    assert way == pytest.approx([0, 0, 0.0892], abs=0.001)


def test_the_cubes_fill_the_benchmarks_ranges_and_begin_clear_of_the_fingers(leap):
    layouts = [layout_for(leap, "in_hand", n) for n in range(200)]
    builds = np.array([(c.shape.size[0], c.workplace.object.mass, c.friction) for c in layouts])
    low, high = np.array([(0.06, 0.05, 0.5), (0.08, 0.15, 1.2)])
    shares = (builds - low) / (high - low)
    assert (np.abs(shares - 0.5) <= 0.5).all() and (np.ptp(shares, axis=0) > 0.95).all()
    for index in np.argsort(builds[:, 0])[-8:]:
        robot = SimulatedRobot(find_engine("mujoco"), leap, nominal(leap), layout=layouts[index])
        assert not robot.tabletop.touched


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
@pytest.mark.parametrize(("friction", "slides"), [(0.5, True), (0.9, False)])
def test_a_cube_has_its_friction_against_the_palm(leap, engine, friction, slides):
    """The palm is tilted until the slope is 0.7."""
    start = palm_of(leap) + np.array([-0.03, 0, 0.0101])
    layout = replace(cube_at(start, 0.02, 0.1), friction=friction)
    own = {"layout": layout, "pose": np.zeros(16)}
    with contextlib.closing(
        SimulatedRobot(find_engine(engine), leap, nominal(leap), **own)
    ) as hand:
        if engine == "mujoco":
            hand.engine.model.opt.gravity[1] = 0.7 * 9.81
        else:
            import pybullet

            pybullet.setGravity(0, 0.7 * 9.81, -9.81, physicsClientId=hand.engine.client)
        for _ in range(15):
            hand.step()
        slid = hand.tabletop.position[1] - start[1]
    assert slid == pytest.approx(slides * 0.2 * 9.81 * 0.15**2 / 2, abs=0.005)


def test_a_robot_without_a_palm_is_refused(go2):
    with pytest.raises(Refusal, match="'go2' has no palm"):
        layout_for(go2, "in_hand", 0)
