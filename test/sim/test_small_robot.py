"""Only friction keeps a splayed mouse's feet under it: its motors are too weak to."""

import numpy as np
import pytest
from pytest import approx

from sim2real.robot.profile_schema import Ranges
from sim2real.sim.parameters import draw, nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from small_robots import mouse, rolling
from tiny_policies import statue

MOUSE = mouse()
STAND, HEIGHT = np.full(4, 0.4), 0.07 * np.cos(0.4) + 0.005


def test_its_feet_neither_sink_nor_creep(engine, closing):
    robot = closing(SimulatedRobot(engine, MOUSE, nominal(MOUSE), pose=STAND, height=HEIGHT))
    robot.write(rolling(MOUSE, 0))
    for _ in range(300):
        robot.step()
    assert robot.joint_positions == approx(STAND, abs=0.02)
    assert robot.truth.position[2] == approx(HEIGHT, abs=0.001)


@pytest.mark.parametrize("uneven", [False, True])
def test_nor_do_they_in_training(uneven):
    pytest.importorskip("mujoco")
    from sim2real.envs.physics import BatchPhysics

    random, contract = np.random.default_rng(0), statue(MOUSE, kp=0.05, kd=0.002).contract
    drawn = draw(MOUSE, Ranges(), random, 1)
    physics = BatchPhysics(MOUSE, contract, Ranges(), drawn, random, uneven=uneven)
    physics.set_substeps(4)
    physics.place(np.arange(1), STAND[None])
    for _ in range(75):
        physics.step(STAND[None])
    assert physics.truth().joint_positions[0] == approx(STAND, abs=0.02)
    assert physics.truth().position[0, 2] == approx(HEIGHT, abs=0.001)
