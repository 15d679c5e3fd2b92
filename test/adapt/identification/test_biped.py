import contextlib

import numpy as np
import pytest

from sim2real import Policy
from sim2real.adapt.identification.body_dynamics import WholeBody
from sim2real.adapt.identification.identify import identify
from sim2real.adapt.identification.leg_dynamics import Motion
from sim2real.bags.log import read_log
from sim2real.bench.finetune.changed_robots import flawed
from sim2real.cli.main import main
from sim2real.evaluate.recording import record
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import mjcf
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin


def test_the_whole_bodys_torques_are_mujocos(g1):
    mujoco = pytest.importorskip("mujoco")
    model = mjcf.build_model(g1, nominal(g1), 0.002, fixed_height=2.0)
    data, theirs = mujoco.MjData(model), np.zeros(29)
    joints = np.random.default_rng(0).normal(0, [[0.3], [2], [20]], (3, 29))
    data.qpos, data.qvel = joints[:2]
    mujoco.mj_forward(model, data)
    data.qacc = joints[2]
    mujoco.mj_rne(model, data, 1, theirs)
    base = Motion(np.array([[0], [0], [9.81]]), np.zeros((3, 1)), np.zeros((3, 1)))
    assert WholeBody(g1, base, joints[..., None]).torques[:, 0] == pytest.approx(theirs, abs=1e-3)


@pytest.fixture(scope="module")
def bag(g1, tmp_path_factory):
    own = Twin.of(g1, flawed(g1, "backpack", 1) | {"noise": "field", "delay": 0.0125}).parameters
    folder = tmp_path_factory.mktemp("g1") / "walk"
    with contextlib.closing(SimulatedRobot(find_engine("mujoco"), g1, own)) as robot:
        loop = ControlLoop(robot, Policy.load("g1_walk"))
        with record(loop, folder):
            assert loop.start()
            for goal in ((0.6, 0, 0), (0, 0.3, 0.5), (-0.4, 0, -0.5), (0.4, -0.2, 0)):
                for _ in range(700):
                    loop.step(goal)
            loop.monitor.sit(loop.now)
            while loop.monitor.mode.moving:
                loop.step()
    return folder


def test_a_walk_shows_a_backpack_and_a_weak_knee(bag):
    found = identify(read_log(bag))
    own = found.twin.parameters
    assert not found.poor and not found.log.fixed_base
    assert [(odd.joint, odd.kind) for odd in found.odd] == [("left_knee_joint", "weak")]
    assert own.strength[[3, 9]] == pytest.approx([0.7, 1], abs=0.05)
    assert own.payload == pytest.approx(4, abs=1.2) and own.delay == pytest.approx(
        0.0125, abs=0.002
    )
    assert own.com_shift[0] == pytest.approx(-0.15 * 4 / 11.8, abs=0.02)


def test_it_replays_from_the_rope_to_the_rope(bag):
    assert main(["replay", str(bag), "--policy", "g1_walk"]) == 0
