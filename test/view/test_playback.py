from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("viser")
from sim2real import Policy
from sim2real.bags.log import open_log
from sim2real.evaluate.recording import record
from sim2real.evaluate.snapshot import Snapshot, hazards_in
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.flight.multirotor import SimulatedMultirotor
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.view.playback import Recording


def test_a_recording_shows_what_the_loop_showed(go2, walker, tmp_path):
    with closing(SimulatedRobot(find_engine("pybullet"), go2, nominal(go2))) as robot:
        loop = ControlLoop(robot, walker, power=0.8)
        with record(loop, tmp_path / "bag"):
            loop.start()
            for _ in range(300):
                loop.step((0.5, 0, 0))
            live = Snapshot.of(loop)
            for _ in range(20):
                loop.step((0.5, 0, 0))
    recording = Recording(open_log(tmp_path / "bag"))
    then = recording.at(live.time)
    assert then.state == live.state == "armed, running"
    assert then.goal.tolist() == live.goal.tolist() == [0.5, 0, 0]
    assert then.limits == pytest.approx(0.8 * go2.allowed.torque)
    assert then.velocity == pytest.approx(live.velocity, abs=0.2)
    assert then.base(go2)[0] == pytest.approx(live.base(go2)[0], abs=0.05)
    assert recording.at(-5).joint_positions == pytest.approx(go2.keys.poses.rest, abs=0.2)


def test_a_robot_whose_place_is_unknown_stands_on_the_ground(go2):
    snapshot = Snapshot(time=0, joint_positions=go2.keys.poses.stand, position=np.full(3, np.nan))
    height = 0.213 * (np.cos(0.8) + np.cos(0.7)) + go2.keys.feet.radius
    assert snapshot.base(go2)[0] == pytest.approx([0, 0, height], abs=2e-3)


def test_each_hazard_is_one_line_whatever_its_cause_holds():
    hazards = "tilt: it leans; lift it; hot_motor: 91 °C"
    assert hazards_in("tilt: it leans; lift it", hazards) == (
        "tilt: it leans; lift it",
        "hot_motor: 91 °C",
    )


def test_a_recorded_flight_is_shown_at_its_height(crazyflie, tmp_path):
    robot = SimulatedMultirotor(find_engine("pybullet"), crazyflie, nominal(crazyflie))
    with closing(robot):
        loop = ControlLoop(robot, Policy.load("crazyflie_hover"))
        with record(loop, tmp_path / "bag"):
            assert loop.start()
        live = Snapshot.of(loop)
    then = Recording(open_log(tmp_path / "bag")).at(live.time)
    assert live.position[2] > 0.4
    assert then.base(crazyflie)[0] == pytest.approx(live.position, abs=0.05)
